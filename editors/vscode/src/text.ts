// Text from a state is data. These keep VS Code from reading it as anything else.

/** Shows control characters and changes of direction as escapes, so that a name stays one honest line. */
export function oneLine(text: string): string {
  const escape = (character: string): string => `\\u{${character.charCodeAt(0).toString(16)}}`;
  return text.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu, escape);
}

/**
 * For notifications, pickers and input boxes, where `[a](command:b)` would be a link and `$(a)` an icon.
 * A space of no width parts them.
 */
export function inert(text: string): string {
  return oneLine(text).replace(/([\]$])\(/g, "$1\u200b(");
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function nameIn(urn: string): string {
  return urn.split("::").slice(3).join("::");
}
