#!/bin/sh
# Exits with 1 while the bug is there, and with 0 once it is fixed. LLVM names another toolchain.
[ -n "$LLVM" ] || LLVM=22
[ -n "$WAVECHECK" ] || WAVECHECK=$(command -v wavecheck) || WAVECHECK=/opt/wavecheck/wavecheck
case $LLVM in /*) ;; *[!0-9]*) LLVM=$PWD/$LLVM ;; esac
case $WAVECHECK in /*) ;; */*) WAVECHECK=$PWD/$WAVECHECK ;; esac
unset CDPATH
cd "$(dirname "$0")" || exit 2
exec "$WAVECHECK" cross reduced.ll --target gfx906 --opt O2 '--passes=function(instcombine,lower-atomic,adce)' --llvm "$LLVM" "$@"
