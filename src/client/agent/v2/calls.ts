import { randomUUID } from 'node:crypto';
import * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { ContentBlock, PermissionOption } from '@agentclientprotocol/sdk/unstable';
import { parsePatch, type StructuredPatch } from 'diff';
import * as z from 'zod';
import { fence } from '../../../domain/base/text/format.js';
import { jsonToShow } from '../../../domain/base/text/json.js';
import type { CallContent, CallPatch, FileChange } from '../../view/updates.js';
import type { PermissionRequest } from '../agent-link.js';

const { ToolCallContent, RequestPermissionSubject: Subject } = acp;

const CLEARABLE = ['name', 'title', 'rawInput', 'rawOutput'] as const;

const Kind = z
  .enum(['read', 'edit', 'delete', 'move', 'search', 'execute', 'think', 'fetch', 'switch_mode'])
  .or(z.literal('other'))
  .catch('other');

const Status = z.enum(['pending', 'in_progress', 'paused', 'completed', 'failed', 'cancelled']);

/** An option of an unknown kind is offered, but never chosen unasked. */
const OptionKind = z
  .enum(['allow_once', 'allow_always', 'reject_once', 'reject_always'])
  .catch('allow_always');

const Change = z.object({
  operation: z.string(),
  path: z.string(),
  oldPath: z.string().optional(),
});

/** A block as the view knows it. What it cannot show is named. */
export function blockOf(block: acp.ContentBlock): ContentBlock {
  const { isText, isResourceLink, isResource, isSkill } = acp.ContentBlock;
  const named = (name: string): ContentBlock => ({ type: 'resource_link', uri: '', name });

  if (isText(block)) return { type: 'text', text: block.text };
  if (isResourceLink(block) || isSkill(block)) return named(block.name);

  return named(isResource(block) ? block.resource.uri : block.type);
}

/** In v2, null clears a field. */
export function patchOf(call: acp.ToolCallUpdate): CallPatch {
  const { toolCallId, name, title, kind, status, content, rawInput, rawOutput, _meta } = call;

  return {
    ...{ toolCallId, name, title, rawInput, rawOutput, _meta },
    kind: kind === undefined ? undefined : Kind.parse(kind),
    status: Status.safeParse(status).data,
    content: content === null ? [] : content?.flatMap(contentOf),
    cleared: CLEARABLE.filter((field) => call[field] === null),
  };
}

export function contentOf(item: acp.ToolCallContent): CallContent[] {
  if (ToolCallContent.isContent(item)) return [{ type: 'content', content: blockOf(item.content) }];
  if (ToolCallContent.isTerminal(item)) return [{ type: 'terminal', terminalId: item.terminalId }];

  return ToolCallContent.isDiff(item) ? changesOf(item) : [];
}

export function permissionRequestOf(request: acp.RequestPermissionRequest): PermissionRequest {
  const { sessionId, options, _meta } = request;
  const optionOf = (option: acp.PermissionOption): PermissionOption => ({
    ...option,
    kind: OptionKind.parse(option.kind),
  });

  return { sessionId, _meta, options: options.map(optionOf), toolCall: askedCall(request) };
}

function askedCall({ title, description, subject }: acp.RequestPermissionRequest): CallPatch {
  const question = { title, description, standsAlone: false };
  if (subject && Subject.isToolCall(subject)) return { ...patchOf(subject.toolCall), question };

  if (subject && Subject.isCommand(subject)) {
    const { command, cwd, toolCallId } = subject;

    return {
      toolCallId: toolCallId ?? randomUUID(),
      question: { ...question, command, cwd, standsAlone: !toolCallId },
    };
  }

  // A subject of an unknown type is still what the user would approve.
  return {
    toolCallId: randomUUID(),
    content: subject ? [verbatim(jsonToShow(subject, 2))] : [],
    question: { ...question, standsAlone: true },
  };
}

/** Each change with its part of the patch. A patch that cannot be read is shown as it is. */
function changesOf({ changes, patch }: acp.Diff): CallContent[] {
  const listed = changes.flatMap((change) => Change.safeParse(change).data ?? []);
  const files = patch?.format === 'git_patch' ? filesOf(patch.text) : undefined;
  const patched = (files ?? []).map((file) => ({
    path: pathOf(file, listed),
    hunks: file.hunks.map((hunk) => ({
      ...hunk,
      lines: hunk.lines.map((line) => line.replace(/\r$/, '')),
    })),
  }));

  const paths = new Set([...listed, ...patched].map(({ path }) => path));
  const described = [...paths].map((path): FileChange => ({
    type: 'file_change',
    ...(listed.find((change) => change.path === path) ?? { path, operation: 'modify' }),
    hunks: patched.flatMap((file) => (file.path === path ? file.hunks : [])),
  }));

  return patch && !files ? [...described, verbatim(patch.text)] : described;
}

/** The files that have changed lines. Undefined if the text is no patch. */
function filesOf(text: string): StructuredPatch[] | undefined {
  try {
    const files = parsePatch(text).filter(({ hunks }) => hunks.length > 0);

    return files.length > 0 || text.startsWith('diff --git') ? files : undefined;
  } catch {
    return undefined;
  }
}

/** Some agents leave Git's `a/` and `b/` before a path. */
function pathOf(file: StructuredPatch, listed: readonly { path: string }[]): string {
  const name = (file.newFileName === '/dev/null' ? file.oldFileName : file.newFileName) ?? '';
  const bare = name.replace(/^[ab]\/+/, '');
  const paths = listed.map(({ path }) => path);

  return (
    paths.find((path) => path === name) ??
    paths.find((path) => path.replaceAll('\\', '/') === bare || path.endsWith(`/${bare}`)) ??
    name
  );
}

function verbatim(text: string): CallContent {
  return { type: 'content', content: { type: 'text', text: fence(text) } };
}
