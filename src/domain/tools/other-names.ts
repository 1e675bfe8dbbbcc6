// What models call Berth's tools and their arguments, having been trained with other agents.
import type { ToolSpec } from '../../ports/model.js';

const TOOL_NAMES: Readonly<Record<string, string>> = {
  read_file: 'read view cat open_file view_file view_image ls list list_dir list_directory',
  write_file: 'write create create_file write_to_file save_file',
  edit_file:
    'edit multi_edit replace str_replace str_replace_editor str_replace_based_edit_tool search_replace replace_in_file replace_string_in_file apply_patch apply_diff patch',
  search: 'grep rg ripgrep grep_search grep_files search_files search_file_content codebase_search',
  find_files: 'glob find file_search glob_file_search list_files',
  run_command:
    'bash sh shell terminal run exec execute shell_command exec_command execute_command execute_bash run_shell_command run_terminal_cmd run_in_terminal',
  command_output: 'bash_output task_output get_terminal_output',
  stop_command: 'kill_bash kill_shell task_stop',
  update_plan: 'todo_write write_todos update_todo_list',
  ask_user: 'question ask_user_question ask_followup_question request_user_input',
  delegate: 'task agent new_task spawn_agent',
  fetch_url: 'fetch web_fetch fetch_webpage',
  use_skill: 'skill activate_skill',
};

const FOLDER = 'dir dir_path directory directory_path folder target_directory';
const COMMAND_ID = 'command_id bash_id shell_id task_id session_id';

/**
 * By `argument` for any tool, or by `tool.argument`. Only names that mean just the same belong
 * here: `timeout` is in milliseconds for most agents, and `end_line` is no number of lines.
 */
const ARGUMENT_NAMES: Readonly<Record<string, string>> = {
  path: 'file_path absolute_path target_file',
  old_text: 'old_string old_str',
  new_text: 'new_string new_str',
  command: 'cmd command_line',
  cwd: 'workdir working_dir working_directory',
  background: 'run_in_background is_background',
  timeout_seconds: 'timeout_sec timeout_secs timeout_s',
  'read_file.path': `file filename notebook_path ${FOLDER}`,
  'read_file.offset': 'start_line start_line_one_indexed line_start line_offset',
  'read_file.limit': 'max_lines num_lines n_lines line_count',
  'write_file.path': 'file filename',
  'write_file.content': 'contents text file_text file_content',
  'edit_file.path': 'file filename',
  'edit_file.old_text': 'old old_content search find',
  'edit_file.new_text': 'new new_content replace replacement',
  'edit_file.replace_all': 'allow_multiple',
  'search.pattern': 'query regex',
  'search.path': FOLDER,
  'search.glob': 'include include_pattern file_pattern',
  'search.context': '-C context_lines',
  'search.files_only': '-l names_only files_with_matches',
  'search.literal': '-F fixed_strings',
  include_ignored: 'no_ignore',
  'find_files.pattern': 'glob glob_pattern file_pattern query',
  'find_files.path': FOLDER,
  'run_command.cwd': FOLDER,
  'command_output.id': COMMAND_ID,
  'stop_command.id': COMMAND_ID,
  'update_plan.entries': 'todos todo_list plan steps',
  'update_plan.content': 'step description title',
  'ask_user.multiple': 'multi_select',
  'delegate.task': 'prompt message',
  'delegate.agent': 'subagent_type agent_type agent_name',
  'send_message.to': 'recipient',
  'send_message.text': 'message content',
  'fetch_url.url': 'uri',
  'use_skill.name': 'skill skill_name',
};

/** The same for `file_path`, `filePath` and `FilePath`. In a flag such as `-C`, case counts. */
function plain(name: string): string {
  return name.startsWith('-') ? name : name.toLowerCase().replace(/[_-]/g, '');
}

function lists(table: Readonly<Record<string, string>>, key: string, name: string): boolean {
  return Object.hasOwn(table, key) && (table[key] ?? '').split(' ').map(plain).includes(name);
}

function only(names: readonly string[]): string | undefined {
  return names.length === 1 ? names[0] : undefined;
}

/** Which of a tool's arguments is meant by a name that it does not have. */
export function argumentMeant(
  sent: string,
  tool: string,
  known: readonly string[],
): string | undefined {
  const name = plain(sent);
  const isListed = (own: string): boolean =>
    lists(ARGUMENT_NAMES, own, name) || lists(ARGUMENT_NAMES, `${tool}.${own}`, name);

  return only(known.filter((own) => plain(own) === name || isListed(own)));
}

/** Which tool is meant by a name, also one like `functions.read_file` or an MCP tool's own. */
export function toolMeant<Tool extends Pick<ToolSpec, 'name'>>(
  sent: string,
  tools: readonly Tool[],
): Tool | undefined {
  const name = plain(/^(?:\w+[./:](?=[a-z]))*([\w-]*)/i.exec(sent.trim())?.[1] ?? '');

  return (
    tools.find((tool) => plain(tool.name) === name) ??
    tools.find((tool) => lists(TOOL_NAMES, tool.name, name)) ??
    tools.find((tool) => plain(tool.name.split('__').at(-1) ?? '') === name)
  );
}
