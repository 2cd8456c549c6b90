#!/bin/sh
# Stands first on a profiled command's PATH as `node`, and runs the real one with the switches in WALLPROF_NODE_SWITCHES.
# NODE_OPTIONS will not do: it does not allow the flags that keep V8's log out of the working directory.
set -f
real=
IFS=:
for directory in $PATH; do
  candidate=${directory:-.}/node
  [ -f "$candidate" ] && [ -x "$candidate" ] && ! [ "$candidate" -ef "$0" ] || continue
  real=$candidate
  # A version manager's own shim may lead back here. The last node on the path ends that circle.
  [ "$1" = "${WALLPROF_NODE_SWITCHES%% *}" ] || break
done
unset IFS
[ -n "$real" ] || { echo 'node: command not found' >&2; exit 127; }
exec "$real" $WALLPROF_NODE_SWITCHES "$@"
