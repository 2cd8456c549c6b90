import type { FlagOutline, OperandOutline, ProgramOutline, Suggestions } from '../command-outline';
import { shellQuote } from './quote';

function action(suggestions: Suggestions): string {
  if (typeof suggestions !== 'string') return `(${suggestions.join(' ')})`;
  return { files: '_files', pids: '_pids', users: '_users', commands: '_normal', nothing: ' ' }[suggestions];
}

function escaped(text: string): string {
  return text.replace(/[\\[\]:]/g, '\\$&');
}

function flagSpecs({ names, summary, value }: FlagOutline): string[] {
  return names.map((name) => {
    if (!value) return `${name}[${escaped(summary)}]`;
    const joiner = name.startsWith('--') ? '=' : '+';
    return `*${name}${joiner}[${escaped(summary)}]:${escaped(value.name)}:${action(value.suggestions)}`;
  });
}

function operandSpec({ name, repeats, suggestions }: OperandOutline): string {
  // The extra colons hide wallprof's own words from the launched command's completion.
  const position = suggestions === 'commands' ? '*:::' : repeats ? '*:' : ':';
  return `${position}${name}:${action(suggestions)}`;
}

function argumentsCall(specs: readonly string[]): string {
  return ['_arguments -S', ...specs.map(shellQuote)].join(' \\\n      ');
}

export function zshCompletion({ commands, flagsWithoutCommand }: ProgramOutline): string {
  const cases = commands.map(({ name, flags, operands }) => {
    const call = argumentsCall([...flags.flatMap(flagSpecs), ...operands.map(operandSpec)]);
    return `  ${name})\n    shift words; (( CURRENT-- ))\n    ${call} ;;`;
  });
  return `#compdef wallprof
# zsh completion for wallprof, generated from its command definitions.

local -a subcommands=(
${commands.map(({ name, summary }) => `  ${shellQuote(`${name}:${summary}`)}`).join('\n')}
)

if (( CURRENT == 2 )) && [[ $PREFIX != -* ]]; then
  _describe command subcommands
  return
fi

case $words[2] in
${cases.join('\n')}
  *)
    ${argumentsCall([...flagsWithoutCommand.flatMap(flagSpecs), '*:::command:_normal'])} ;;
esac
`;
}
