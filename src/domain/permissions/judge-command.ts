import { ALLOWED, type Case, type Finding, REFUSED_FOR_GOOD, scopesOf } from './finding.js';

/** Most lines in `yolo` meet no rule at all. The shell parser is loaded only for the others. */
export async function judgeCommand(command: string, context: Case): Promise<Finding> {
  const { rules, toolName, mode } = context;
  const line = command.trim();
  const grants = await context.grants();
  const rejected = scopesOf(grants, 'deny');

  if (rejected.some((scope) => scope.type === 'line' && scope.line === line)) {
    return REFUSED_FOR_GOOD;
  }

  const mayBeRefused =
    rejected.some(({ type }) => type === 'command') ||
    rules.about('deny', ['run_command']).length > 0 ||
    rules.aboutFiles('deny', 'edit', toolName).length > 0;

  if (mode === 'yolo' && !mayBeRefused) return ALLOWED;

  const { judgeLine } = await import('./shell/judge-line.js');

  return judgeLine(line, grants, context);
}
