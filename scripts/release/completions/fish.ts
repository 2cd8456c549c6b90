import type { FlagOutline, ProgramOutline, Suggestions } from '../command-outline';

function fishQuote(text: string): string {
  return `'${text.replace(/[\\']/g, '\\$&')}'`;
}

function offer(suggestions: Suggestions): string {
  if (typeof suggestions !== 'string') return `-f -a ${fishQuote(suggestions.join(' '))}`;
  return {
    files: '-F',
    pids: "-f -a '(__fish_complete_pids)'",
    users: "-f -a '(__fish_complete_users)'",
    // A launched command is completed only after `--`.
    commands: '-f',
    nothing: '-f',
  }[suggestions];
}

function rule(command: string, options: string): string {
  return `complete -c wallprof -n ${fishQuote(`__wallprof_in ${command}`)} ${options}`;
}

function flagOptions({ names, summary, value }: FlagOutline): string {
  const spellings = names.map((name) => (name.startsWith('--') ? `-l ${name.slice(2)}` : `-s ${name.slice(1)}`));
  return [...spellings, ...(value ? ['-r', offer(value.suggestions)] : []), `-d ${fishQuote(summary)}`].join(' ');
}

export function fishCompletion({ commands, flagsWithoutCommand }: ProgramOutline): string {
  const rules = commands.flatMap(({ name, summary, flags, operands }) => [
    `complete -c wallprof -n __fish_is_first_arg -a ${name} -d ${fishQuote(summary)}`,
    ...flags.map((flag) => rule(name, flagOptions(flag))),
    ...operands.map(({ suggestions }) => rule(name, offer(suggestions))),
  ]);
  return `# fish completion for wallprof, generated from its command definitions.

# Is the cursor among the flags of this command? "none" stands for a line that names no command.
function __wallprof_in -a wanted
    set -l words (commandline -opc)
    contains -- -- $words; and return 1
    string match -qr -- '^[a-z]' "$words[2]"; or set words[2] none
    test $words[2] = $wanted
end

function __wallprof_launched_command
    set -l words (commandline -opc)
    set -l dashes (contains -i -- -- $words); or return
    set -e words[1..$dashes]
    complete -C (string join -- ' ' (string escape -- $words) (commandline -ct))
end

complete -c wallprof -f -a '(__wallprof_launched_command)'
${[...flagsWithoutCommand.map((flag) => rule('none', flagOptions(flag))), ...rules].join('\n')}
`;
}
