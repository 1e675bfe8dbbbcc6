import { type JsonObject, objectOf, stringOf } from '../../../domain/base/text/json.js';
import { withMeta } from './messages.js';
import { type Notification, Shown } from './shown.js';

/** A session that the editor has open, whichever link or server it is on. */
export class OpenSession {
  /** On the present link. It is `apart` until somebody needs it, once a rejoin has failed or the server has lost it. */
  phase: 'attached' | 'rejoining' | 'apart' = 'attached';
  /** The editor has cancelled, and has not heard the work end. */
  wantsStop = false;
  /** The parameters that opened it. Absent until that has succeeded. */
  setup: JsonObject | undefined;
  shown: Shown;

  constructor(readonly id: string) {
    this.shown = new Shown(id);
  }

  part(): void {
    this.phase = 'apart';
    this.shown.startOver();
  }

  /** The editor loads it again, and so wants all that comes. */
  showAfresh(): void {
    const { seq, cwd } = this.shown;

    this.shown = Object.assign(new Shown(this.id), { seq, cwd });
  }

  /** The parameters of a `session/resume` that changes nothing: the first options are long since stored. */
  rejoinParams(inputIds: readonly string[]): object {
    const { cwd, additionalDirectories, mcpServers, _meta } = this.setup ?? {};
    const { allow } = objectOf(objectOf(_meta)['berth/permissions']);
    const { id: sessionId, shown, wantsStop } = this;

    return withMeta(
      { sessionId, cwd: shown.cwd ?? cwd, additionalDirectories, mcpServers, _meta },
      { 'berth/permissions': { allow }, 'berth/place': { seq: shown.seq, inputIds, wantsStop } },
    );
  }

  /** Another client may have changed them meanwhile, which no record replays. */
  settingsIn(response: unknown): Notification[] {
    const { configOptions, modes } = objectOf(response);
    const currentModeId = stringOf(objectOf(modes).currentModeId);

    const updates: JsonObject[] = [
      ...(configOptions ? [{ sessionUpdate: 'config_option_update', configOptions }] : []),
      ...(currentModeId ? [{ sessionUpdate: 'current_mode_update', currentModeId }] : []),
    ];

    return updates.map((update) => ({ sessionId: this.id, update }));
  }
}
