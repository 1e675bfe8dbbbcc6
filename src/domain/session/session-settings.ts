import type { ModelPort } from '../../ports/model.js';
import type { Journal } from '../agent/journal.js';
import type { SessionState } from '../agent/session-state.js';
import type { Mode, SettingOption, Settings } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import { applyOption, describeOptions } from '../setup/options.js';

interface SessionSettingsDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  /** The models of the configuration that the session opened with. */
  readonly model: ModelPort;
}

/** Changes a session's settings. Nobody hears of a change, and nothing uses it, until it is stored. */
export class SessionSettings {
  constructor(private readonly dependencies: SessionSettingsDependencies) {}

  options(): SettingOption[] {
    return describeOptions(this.dependencies.state.settings, this.dependencies.model);
  }

  async configure(
    optionId: string,
    value: string,
    isDuringTurn: () => boolean,
  ): Promise<SettingOption[]> {
    const { model } = this.dependencies;

    await this.change((settings) => {
      const changed = applyOption(settings, model, optionId, value);

      if (optionId !== 'mode' && isDuringTurn()) {
        throw new Failure(
          'session_busy',
          `Only the mode can change during a turn. Change ${optionId} once it has ended.`,
          { retryable: true },
        );
      }

      return changed;
    });

    return this.options();
  }

  mode(): Mode {
    return this.dependencies.state.settings.mode;
  }

  setMode(mode: Mode): Promise<void> {
    return this.change((settings) => ({ ...settings, mode }));
  }

  private async change(next: (settings: Settings) => Settings): Promise<void> {
    const { state, journal } = this.dependencies;

    await journal.decide(() => [{ type: 'settings_changed', settings: next(state.settings) }], {
      sync: true,
    });
    journal.emit({ type: 'options_changed', options: this.options() });
  }
}
