export const KIB = 1024;
export const MIB = 1024 * KIB;

const SESSION_LIMITS = {
  /** Sessions that one process holds open. */
  residentSessions: 32,
  /** How long to wait for another process to let go of a session. */
  lockWaitSeconds: 2,
  /** How long the session store may take over one call, and how long a save is tried again in an outage. */
  storeSeconds: 30,
  /** How long a closing session waits for each call to the store. */
  storeCloseSeconds: 4,
  /** Sessions on one page of a listing. */
  sessionsPerPage: 50,
  /** Characters in a title taken from a prompt. One that the user chooses may have four times as many. */
  titleCharacters: 80,
  /** Events that wait for one subscriber before producers pause. */
  subscriptionEvents: 256,
  /** Size of the events that wait for one subscriber before producers pause. */
  subscriptionBytes: 128 * KIB,
  /** Entries that wait in one inbox. */
  inboxEntries: 256,
  /** Size of the entries that wait in one inbox. */
  inboxBytes: 32 * MIB,
  /** Records that may follow a session's last snapshot, in memory and for a resume to read. */
  snapshotBytes: 2 * MIB,
  /** Model requests in one turn. */
  turnRequests: 500,
  /** Times running that a call, or a cycle of calls, gives the same results before the turn is stopped. */
  repeatedCalls: 5,
  /** Text of one result that reaches the model. */
  toolResultCharacters: 128 * KIB,
  /** Size of the file that keeps what was cut from one result. Beyond it, the middle is dropped. */
  keptOutputBytes: 16 * MIB,
  /** Size of all such files of one session. Beyond it, the oldest are deleted. */
  sessionOutputBytes: 256 * MIB,
  /** How long a result waits for that file to be written. */
  keptOutputSeconds: 10,
  /** Linked files that wait for their prompt to be submitted. */
  stagedArtifactBytes: 32 * MIB,
  /** Reads that run side by side. */
  parallelCalls: 8,
  /** How long a cancelled tool may take to report before its card is ended for it. */
  cancelGraceSeconds: 0.25,
  /** How long the next turn, or a closing session, waits for cancelled work to clean up. */
  cleanupSeconds: 2,
  /** Attempts at an automatic turn. */
  resumeAttempts: 4,
  /** Wait before the second attempt at an automatic turn, give or take a fifth. It doubles each time. */
  resumeDelaySeconds: 1,
  /** Time for all attempts at an automatic turn to produce output. */
  resumeDeadlineSeconds: 120,
  /** Subagents that run at once in one session. */
  subagents: 8,
  /** Tokens that a goal may use unless it names a budget. */
  goalBudgetTokens: 2_000_000,
  /** Turns running that call no tool, or end with the same words, before a goal counts as blocked. */
  goalIdleTurns: 10,
};

const ATTACHMENT_LIMITS = {
  /** One line of JSON-RPC from the editor. */
  messageBytes: 32 * MIB,
  /** Images in one prompt. */
  promptImages: 20,
  /** Base64 of all images and embedded PDFs in one prompt. */
  promptImageBytes: 20 * MIB,
  /** Characters of text in one prompt. */
  promptCharacters: 4 * MIB,
  /** Text in one prompt, as UTF-8. */
  promptTextBytes: 8 * MIB,
  /** How long a cancelled prompt waits for its session before it is answered anyway. */
  cancelAnswerSeconds: 2,
};

const PRESENTATION_LIMITS = {
  /** Updates that wait for the editor. */
  updateQueueItems: 256,
  /** Size of the updates that wait for the editor. An image or diff over half of it is a note. */
  updateQueueBytes: 8 * MIB,
  /** How long the editor may take to accept one update. */
  updateWriteSeconds: 30,
  /** Characters of a message in one update. Longer text is split. */
  updateTextCharacters: 64 * KIB,
  /** Characters of a result that a card shows. */
  cardDisplayCharacters: 4000,
  /** Time between two snapshots of a running card. */
  cardSnapshotSeconds: 0.125,
  /** Characters that one running card keeps. */
  cardCharacters: 64 * KIB,
  /** Pieces of output that one running card keeps apart before it joins them. */
  cardChunks: 512,
  /** Characters that all running cards keep together. */
  turnCardCharacters: MIB,
  /** Cards in one turn. */
  turnCards: 4096,
};

const MODEL_LIMITS = {
  /** Silence allowed in the middle of a model's reply. */
  modelIdleSeconds: 300,
  /** Wait for the start of a model's reply. */
  modelFirstByteSeconds: 600,
  /** How long a provider's `apiKeyCommand` may run. */
  apiKeyCommandSeconds: 60,
  /** Retries of one model request. */
  modelRetries: 4,
  /** Wait before the first retry of a model request. It doubles each time. */
  modelRetryDelaySeconds: 1,
  /** The longest wait before a retry. If a provider asks for more, the request fails. */
  modelRetryWaitSeconds: 600,
  /** Times that a model is asked again after an empty or repeating reply, or a call written as text. */
  emptyReplyRetries: 2,
  /** Times that a model is asked again after an answer that does not fit the prompt's output schema. */
  outputRetries: 3,
  /** Characters for which a reply may repeat one passage. Code gets 4 times as many, numbers 16. */
  repeatedCharacters: 16_000,
  /** Characters in one reply, thinking and arguments included. A longer one is stopped. */
  modelReplyCharacters: 24 * MIB,
  /** Wait for a self-hosted server to list its models. */
  modelListSeconds: 2,
  /** How long streamed text may wait before it is stored. */
  streamStoreSeconds: 0.5,
  /** How full the context window gets, in percent, before it is compacted. */
  compactAtPercent: 85,
  /** Tokens of recent work that a compaction keeps word for word, up to a quarter of the history. */
  compactionKeepTokens: 20_000,
  /** Compactions for one request that the provider keeps refusing as too long. */
  compactionRounds: 6,
  /** Pieces in which a history that is longer than the window is summarised. */
  summaryPieces: 4,
  /** Size of one instruction file or import. */
  instructionFileBytes: 32 * KIB,
  /** Characters of the instructions at the start, of a subfolder's, and that a compaction keeps. */
  instructionCharacters: 64 * KIB,
};

const FILE_LIMITS = {
  /** Lines on one page of a read. */
  readLines: 2000,
  /** Size of one page of a read. */
  readBytes: 50 * KIB,
  /** Size of a file whose lines are counted for each page. */
  countedFileBytes: 64 * MIB,
  /** Size of a file that can be edited or replaced. */
  editBytes: 16 * MIB,
  /** Size of an image that is given to the model: 5 MiB as base64. A larger one is scaled down. */
  imageFileBytes: 3840 * KIB,
  /** Pixels on the longer side of an image that is given to the model. */
  imageSide: 2000,
  /** Pixels of an image that can be scaled down. */
  imagePixels: 80_000_000,
  /** Characters of a notebook cell's output, and of its errors. */
  notebookOutputCharacters: 2000,
  /** Size of an image, PDF or notebook that can be read. */
  decodedFileBytes: 128 * MIB,
  /** How long decoding one image, PDF or notebook may take. */
  decodeSeconds: 30,
  /** Memory of the process that decodes one. */
  decodeMemoryBytes: 1536 * MIB,
  /** Such processes that run at once, for all sessions together. */
  decoders: 3,
  /** Characters of an edit's diff, both sides together. A larger file is shown in excerpts. */
  diffCharacters: 48 * KIB,
  /** How long the editor may take to read or write a file. */
  editorFileSeconds: 30,
  /** How long the editor may take to notice that a file changed on disk. */
  staleBufferSeconds: 2,
  /** Files in one session for which a stale editor buffer is noticed. */
  watchedFiles: 4096,
  /** Matching lines in one search's result. */
  searchMatches: 100,
  /** Characters of one line in a search's result. */
  searchLineCharacters: 400,
  /** Paths in the result of one search for files. */
  foundFiles: 1000,
  /** How long one search may take. */
  searchSeconds: 60,
  /** How long a search with more than it can show goes on, to count the rest. */
  searchCountSeconds: 5,
};

const TERMINAL_LIMITS = {
  /** How long a command runs unless it names a timeout. */
  commandSeconds: 120,
  /** The longest timeout that a command can name. */
  longestCommandSeconds: 24 * 60 * 60,
  /** How long a hook may run. */
  hookSeconds: 60,
  /** The text of one command, as UTF-8. */
  commandBytes: 120 * KIB,
  /** Characters of a command's output that the model gets. */
  commandOutputCharacters: 12_000,
  /** Characters of live output that one command may show at once. */
  liveOutputBurstCharacters: 64 * KIB,
  /** Characters of live output that one command may show each second after that. */
  liveOutputCharactersPerSecond: 32 * KIB,
  /** Background commands that run at once in one session. */
  backgroundCommands: 16,
  /** Finished background commands whose output can still be read. */
  finishedBackgroundCommands: 16,
  /** How long `command_output` waits when a command has printed nothing new. */
  outputWaitSeconds: 2,
  /** How long `command_output` waits for a pattern unless it names a time. */
  patternWaitSeconds: 30,
  /** Time between SIGTERM and SIGKILL. */
  killGraceSeconds: 0.5,
  /** How long any terminal may take to stop a command, and then to free it. */
  commandStopSeconds: 5,
  /** How long the login shell may take to report its variables. */
  loginShellSeconds: 3,
  /** How long the editor may take to create a terminal. */
  terminalCreateSeconds: 30,
  /** How long the editor may take to report a terminal's output. */
  terminalReadSeconds: 10,
  /** How long the editor may take for each step of stopping a terminal: kill, read, release. */
  terminalStopSeconds: 1.5,
  /** Output that the editor is asked to keep for one terminal. */
  terminalOutputBytes: 10 * MIB,
  /** Time for one request of `fetch_url`, its body included. */
  fetchSeconds: 30,
  /** Size of a fetched body, before and after decompression. */
  fetchBytes: 5 * MIB,
  /** Tags of a page that are turned into Markdown. */
  fetchHtmlTags: 20_000,
  /** Characters of a page, without its scripts and styles, that are turned into Markdown. */
  fetchHtmlCharacters: MIB,
  /** How long turning a page into Markdown may take. After that the model gets its plain words. */
  fetchHtmlSeconds: 0.75,
  /** Characters of a page that the model gets. */
  fetchCharacters: 12_000,
  /** Redirects that one fetch follows. */
  fetchRedirects: 10,
};

const CHECKPOINT_LIMITS = {
  /** Size of a file that a checkpoint keeps. */
  checkpointFileBytes: 10 * MIB,
  /** Size of the files that one checkpoint copies, each counting at least 8 KiB. Beyond it, the heaviest folders are left out. */
  checkpointCopyBytes: 64 * MIB,
  /** Disk that the checkpoints of all sessions in one project take. Beyond it, the oldest are deleted. */
  checkpointProjectBytes: 1024 * MIB,
  /** How long one checkpoint may take. After that, the session takes no more of that folder. */
  checkpointSeconds: 15,
};

const EXTENSION_LIMITS = {
  /** How long after the MCP servers were started a turn still waits for them. */
  mcpWaitSeconds: 10,
  /** How long an MCP server may take to start and list its tools. */
  mcpStartSeconds: 120,
  /** How long a sign-in to an MCP server waits for the browser. */
  mcpSignInSeconds: 10 * 60,
  /** How long an MCP call may go without an answer or progress. */
  mcpCallSeconds: 120,
  /** How long an MCP call that reports progress may run. */
  mcpLongestCallSeconds: 60 * 60,
  /** One message from an MCP server, and what it may print between two messages. */
  mcpMessageBytes: 16 * MIB,
  /** MCP tools that one session offers. Some providers take only 128 tools in all. */
  mcpTools: 110,
  /** Characters of an MCP tool's description, and of a server's instructions. */
  mcpDescriptionCharacters: 4 * KIB,
  /** Characters of an MCP tool's schema. */
  mcpSchemaCharacters: 64 * KIB,
  /** Characters of an MCP call's result that the model gets. */
  mcpResultCharacters: 12_000,
  /** Images in the result of one MCP call. */
  mcpResultImages: 8,
  /** Size of a command file, a SKILL.md or a further file of a skill. */
  promptFileBytes: 120 * KIB,
  /** Entries in one folder of commands, skills or subagents, with its subfolders. */
  promptFilesPerFolder: 2048,
  /** Characters of the description of a command, a skill or a subagent. */
  skillDescriptionCharacters: KIB,
  /** Characters of the list of skills, or less in a small window. Subagents' get half. */
  skillListCharacters: 16 * KIB,
};

const HOST_LIMITS = {
  /** How long the shared host stays after its last client and turn. */
  hostIdleSeconds: 30,
  /** How long a client waits for a shared host to start, and each for the other's greeting. */
  hostStartSeconds: 20,
  /** How long the shared host may leave a request unanswered before the link counts as lost. */
  hostAnswerSeconds: 60,
  /** Attempts to reach the shared host again over a new link. */
  hostReconnects: 5,
  /** One message to or from the shared host. Twice this may wait to be written to one link. */
  hostFrameBytes: 64 * MIB,
  /** Requests that one end of a link to the shared host works on at once. */
  hostOpenRequests: 1024,
  /** Events that the shared host keeps for a slow client before it must catch up by itself. */
  hostBacklogEvents: 4096,
  /** Size of the events that the shared host keeps for a slow client. */
  hostBacklogBytes: 2 * MIB,
  /** A larger tool result is announced by the shared host without its content, then fetched. */
  hostInlineResultBytes: 256 * KIB,
  /** One range of a transcript read from the shared host. A larger event comes abridged. */
  hostRangeBytes: 16 * MIB,
  /** How long a prompt waits for the shared host to admit it before asking what became of it. */
  admissionSeconds: 10,
  /** Times that a client asks the shared host what became of a prompt. */
  admissionQueries: 5,
  /** Time for each of those questions. */
  admissionQuerySeconds: 1,
  /** The latest admissions that the shared host can be asked about. */
  rememberedAdmissions: 4096,
};

const SERVER_LIMITS = {
  /** Connections that a server holds, those that wait to be resumed included. */
  serverConnections: 1024,
  /** Sockets that have not shown the token. Beyond it, the oldest is closed. */
  serverStrangers: 512,
  /** How long a socket may take to show the token, and `--connect` waits for a server to let it in. */
  serverGreetingSeconds: 10,
  /** One WebSocket message. A larger one ends its connection. */
  serverFrameBytes: 64 * MIB,
  /** How long either end may leave pings unanswered before its socket is closed. */
  serverSilenceSeconds: 20,
  /** How long a server keeps the connection of a `--connect` that was cut off while work runs. */
  serverResumeSeconds: 30,
  /** What each end of such a connection keeps to send again, and `--connect` holds back meanwhile. */
  serverResendBytes: 48 * MIB,
  /** How long `--connect` tries to get back before it fails the open requests. */
  serverReconnectSeconds: 60,
  /** How long a server that is told to stop waits for running turns. */
  serverDrainSeconds: 25,
};

/** Every limit, with its default. Configuration and embedders may override any of them. */
export const DEFAULT_LIMITS = {
  ...SESSION_LIMITS,
  ...ATTACHMENT_LIMITS,
  ...PRESENTATION_LIMITS,
  ...MODEL_LIMITS,
  ...FILE_LIMITS,
  ...TERMINAL_LIMITS,
  ...CHECKPOINT_LIMITS,
  ...EXTENSION_LIMITS,
  ...HOST_LIMITS,
  ...SERVER_LIMITS,
};

export type Limits = Readonly<typeof DEFAULT_LIMITS>;
