import type { Notice } from '../profile/model';
import type { NoticeListener } from '../target/target';

const MAX_NOTICES = 50;

/** Passes each notice on once. */
export class NoticeLog {
  /** Those that a later reader of the profile needs too. */
  readonly kept: Notice[] = [];
  private readonly told = new Set<string>();

  constructor(private readonly listener: NoticeListener) {}

  readonly tell = (notice: Notice): void => {
    if (this.told.has(notice.message) || this.told.size >= MAX_NOTICES) return;
    this.told.add(notice.message);
    this.listener(notice);
  };

  readonly add = (notice: Notice): void => {
    const isNew = !this.kept.some(({ message }) => message === notice.message);
    if (isNew && this.kept.length < MAX_NOTICES) this.kept.push(notice);
    this.tell(notice);
  };
}
