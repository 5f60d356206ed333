// What the view was told, kept so that a refresh can ask it all again before it touches the tree. Rows that VS Code is
// drawing anew lose their context menus' targets, so the tree changes only when an answer has, and then at once.
import { messageOf } from "./messages";

interface Question {
  readonly ask: () => Promise<unknown>;
  readonly answer: Promise<unknown>;
  /** One that the tree no longer asks, as for a stack that is gone, is forgotten. */
  isUsed: boolean;
}

export class Reading {
  private readonly questions = new Map<string, Question>();

  /** Asks at most once for each key. */
  get<T>(key: string, ask: () => Promise<T>): Promise<T> {
    const question = this.questions.get(key) ?? { ask, answer: ask(), isUsed: true };
    question.isUsed = true;
    this.questions.set(key, question);
    return question.answer as Promise<T>;
  }

  has(key: string): boolean {
    return this.questions.has(key);
  }

  /** A new reading with fresh answers, or this one if they are all the same. */
  async again(): Promise<Reading> {
    const next = new Reading();
    for (const [key, { isUsed }] of this.questions) {
      if (!isUsed) this.questions.delete(key);
    }
    const comparisons = [...this.questions].map(async ([key, { ask, answer }]) => {
      const fresh = ask();
      next.questions.set(key, { ask, answer: fresh, isUsed: false });
      const [before, after] = await Promise.all(
        [answer, fresh].map((it) => it.then((value) => JSON.stringify(value), messageOf)),
      );
      return before === after;
    });
    return (await Promise.all(comparisons)).every(Boolean) ? this : next;
  }
}
