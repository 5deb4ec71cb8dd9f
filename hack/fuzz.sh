#!/usr/bin/env bash
# Runs Go's fuzzer on each fuzz test whose name matches $2, for the duration $1. An input
# that fails is written to the package's testdata/fuzz, where go test finds it.
set -euo pipefail
cd "$(dirname "$0")/.."

duration=$1 pattern=$2 work=$PWD/bin/fuzz
mkdir -p "$work"
for folder in $(grep -rlE "^func Fuzz\w*($pattern)" --include='*_test.go' pkg | xargs -n1 dirname | sort -u); do
  # go test -fuzz would rebuild every dependency with instrumentation. This instruments ours only.
  go test -c -o "$work/test" -gcflags="$(go list -m)/pkg/...=-d=libfuzzer" "./$folder"
  for name in $(grep -ohE "^func Fuzz\w*" "$folder"/*_test.go | cut -c6- | grep -E "$pattern"); do
    echo "$folder: $name"
    (cd "$folder" && "$work/test" -test.run='^$' -test.fuzz="^$name\$" -test.fuzztime="$duration" \
      -test.fuzzminimizetime=100x -test.fuzzcachedir="$work/corpus/$folder")
  done
done
