import type { FlagOutline, ProgramOutline, Suggestions } from '../command-outline';
import { shellQuote } from './quote';

function offer(suggestions: Suggestions): string {
  if (typeof suggestions !== 'string') return `_wallprof_offer -W ${shellQuote(suggestions.join(' '))}`;
  return {
    files: '_wallprof_files',
    pids: '_wallprof_offer -W "$(cd /proc && echo [0-9]*)"',
    users: '_wallprof_offer -u',
    commands: '_wallprof_offer -c',
    nothing: ':',
  }[suggestions];
}

function commandCase(pattern: string, flags: readonly FlagOutline[], operands: Suggestions): string {
  const values = flags.flatMap(({ names, value }) =>
    value ? [`        ${names.map((name) => `${name},*`).join('|')}) ${offer(value.suggestions)} ;;`] : [],
  );
  return [
    `    ${pattern})`,
    '      case $previous,$current in',
    ...values,
    `        *,-*) ${offer(flags.flatMap(({ names }) => names))} ;;`,
    `        *) ${offer(operands)} ;;`,
    '      esac ;;',
  ].join('\n');
}

/** Needs nothing from the bash-completion package, which production hosts often lack. */
export function bashCompletion({ commands, flagsWithoutCommand }: ProgramOutline): string {
  const cases = commands.map(({ name, flags, operands }) =>
    commandCase(name, flags, operands.at(-1)?.suggestions ?? 'nothing'),
  );
  const commandNames = commands.map(({ name }) => name);
  return `# bash completion for wallprof, generated from its command definitions.

_wallprof_offer() {
  mapfile -t COMPREPLY < <(compgen "$@" -- "$current")
}

_wallprof_files() {
  compopt -o filenames -o default
}

_wallprof() {
  local current=$2 previous=$3 command= i
  COMPREPLY=()
  # bash splits --flag=value into three words.
  [[ $previous == = ]] && previous=\${COMP_WORDS[COMP_CWORD - 2]}
  ((COMP_CWORD > 1)) && command=\${COMP_WORDS[1]}

  for ((i = 1; i < COMP_CWORD; i++)); do
    [[ \${COMP_WORDS[i]} == -- ]] || continue
    if ((i + 1 == COMP_CWORD)) && [[ $current != */* ]]; then ${offer('commands')}; else ${offer('files')}; fi
    return
  done

  case $command in
${[...cases, commandCase("''|-*", flagsWithoutCommand, commandNames)].join('\n')}
  esac
}

complete -F _wallprof wallprof
`;
}
