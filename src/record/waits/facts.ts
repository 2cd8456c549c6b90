import { basename } from 'node:path';
import { STACK_TRUNCATED } from '../../loader/abi';
import type { Resource } from '../../loader/records';
import { C_LIBRARY_FILE, rankOf } from '../../profile/function-rank';
import type { StackDefinition } from '../stacks/catalog';
import type { LocationName, LocationNames } from '../stacks/location-names';
import { kernelLocationsOf } from '../stacks/named-stacks';
import { type SyscallName, syscallName } from './syscalls';

/** What is known of a wait, in the form that the rules match on. */
export interface WaitFacts {
  readonly stack: StackDefinition;
  readonly syscall: SyscallName | undefined;
  readonly resource: Resource | undefined;
  /** User functions, inlined ones too, leaf first. Each is on a line of its own, for patterns with the `m` flag. */
  readonly calls: string;
  /** The first few of `calls`, up to and including the first that is not the C library's. */
  readonly innermost: string;
  /** `innermost` without that last function. */
  readonly libraryCalls: string;
  readonly kernelCalls: string;
  /** The names of the files that the user frames are in, one to a line. */
  readonly modules: string;
  /** The functions that are not the C or C++ library's, leaf first. */
  readonly ownCalls: readonly string[];
  readonly caller: () => string;
  readonly reachesRoot: boolean;
  readonly hasManagedCode: boolean;
}

const CPP_LIBRARY_FILE = /^lib(stdc|c)\+\+/;
/** The same functions by name, as a static program has them, and the templates that start a thread. */
const LIBRARY_NAME =
  /^(_start$|start(_thread|_c11)?$|clone3?$|syscall$|libc_start|(malloc|calloc|realloc|free|f?puts|fwrite|fflush|v?f?printf|fclose|system)$|__|_(IO|int)_|(pthread|futex|sem|epoll)_|<?(std|core|alloc)::|execute_native_thread_routine)/;
export const MONO_FILE = /^(mono(-sgen|-boehm)?$|libmono(sgen|boehm)?-2)/m;
const MANAGED_FILE = /\.(dll|exe)\.so$/;

function isInLibraryFile({ modulePath }: LocationName): boolean {
  return C_LIBRARY_FILE.test(basename(modulePath)) || CPP_LIBRARY_FILE.test(basename(modulePath));
}

/** The function that the stack is in, as reports name it: the innermost of the highest rank. */
function callerOf(user: readonly LocationName[]): string {
  let best = { name: 'an unknown function', rank: -1 };
  for (const { functions, kind, unnamed, modulePath } of user) {
    for (const func of functions.toReversed()) {
      const rank = rankOf({ ...func, kind, unnamed }, basename(modulePath));
      if (rank > best.rank) best = { name: func.name, rank };
    }
  }
  return best.name;
}

function isLibrary(name: LocationName): boolean {
  return isInLibraryFile(name) || LIBRARY_NAME.test(name.functions[0].name);
}

function lines(names: readonly LocationName[]): string {
  return names.flatMap((name) => name.functions.map((func) => func.name).reverse()).join('\n');
}

export function kernelCallsOf(stack: StackDefinition, names: LocationNames): string {
  return lines(kernelLocationsOf(stack, names).map((location) => names.of(location)));
}

export function factsOf(stack: StackDefinition, resource: Resource | undefined, names: LocationNames): WaitFacts {
  const user = names.catalog.locationsOf(stack.user).map((location) => names.of(location));
  const firstOwn = user.findIndex((name) => !isLibrary(name));
  return {
    stack,
    syscall: syscallName(stack.syscall),
    resource,
    calls: lines(user),
    innermost: lines(firstOwn < 0 ? user : user.slice(0, firstOwn + 1)),
    libraryCalls: lines(firstOwn < 0 ? user : user.slice(0, firstOwn)),
    kernelCalls: kernelCallsOf(stack, names),
    modules: [...new Set(user.map((name) => basename(name.modulePath)))].join('\n'),
    ownCalls: user.flatMap((name) =>
      isInLibraryFile(name)
        ? []
        : name.functions
            .map((func) => func.name)
            .filter((each) => !LIBRARY_NAME.test(each))
            .reverse(),
    ),
    caller: () => callerOf(user),
    reachesRoot: (stack.flags & STACK_TRUNCATED) === 0,
    hasManagedCode: user.some((name) => name.kind === 'jit' || MANAGED_FILE.test(name.modulePath)),
  };
}
