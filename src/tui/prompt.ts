import type { Input } from './terminal/input';

/** The text after a key or a paste. Nothing comes back for input that does not edit. */
export function edited(text: string, input: Input): string | undefined {
  if (input.type === 'paste') return text + input.text.replace(/\p{Cc}+/gu, ' ').trim();
  if (input.type !== 'key') return undefined;
  const { key } = input;
  if (key === 'backspace') return [...text].slice(0, -1).join('');
  if (key === 'ctrl-u') return '';
  if (key === 'ctrl-w') return text.replace(/[\p{L}\p{N}]*[^\p{L}\p{N}]*$/u, '');
  if (key === 'space') return `${text} `;
  return /^\P{Cc}$/u.test(key) ? text + key : undefined;
}
