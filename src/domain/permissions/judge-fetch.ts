import type { Scope } from '../../ports/grant-store.js';
import {
  ALLOWED,
  askAbout,
  type Case,
  type Finding,
  REFUSED_FOR_GOOD,
  refusedBy,
  scopesOf,
} from './finding.js';
import { hostOf, type Rule } from './rule.js';

function matchesHost({ pattern }: Rule, url: URL): boolean {
  if (pattern?.type !== 'host') return pattern === undefined;

  const port = url.port || (url.protocol === 'https:' ? '443' : '80');
  const isNamed = pattern.host.startsWith('*')
    ? hostOf(url).endsWith(pattern.host.slice(1))
    : hostOf(url) === pattern.host;

  return isNamed && (pattern.port ?? port) === port;
}

export async function judgeFetch(address: string, context: Case): Promise<Finding> {
  if (!URL.canParse(address)) return { verdict: 'refuse', reason: 'That is not a valid URL.' };

  const { rules, toolName, mode } = context;
  const url = new URL(address);
  const tools = [toolName, 'fetch_url'];

  const rule = rules.about('deny', tools).find((candidate) => matchesHost(candidate, url));
  if (rule) return refusedBy(rule);

  const host = hostOf(url) + (url.port && `:${url.port}`);
  const grants = await context.grants();
  const isCovered = (scope: Scope): boolean => scope.type === 'host' && scope.host === host;
  if (scopesOf(grants, 'deny').some(isCovered)) return REFUSED_FOR_GOOD;

  const isAllowed =
    mode === 'yolo' ||
    scopesOf(grants, 'allow').some(isCovered) ||
    rules.about('allow', tools).some((candidate) => matchesHost(candidate, url));

  return isAllowed ? ALLOWED : askAbout({ type: 'host', host });
}
