#!/usr/bin/env bash
# Usage: hack/released.sh
#
# Prints the folder that holds the last release: its files, and its binary as
# bin/crdfleet. It is built from Git's history into .cache on first use. The exit
# status is 3 if the history lacks that commit, as a shallow clone's does.
set -euo pipefail
# shellcheck source=hack/cache.sh
source "$(dirname "$0")/cache.sh"
cd "$(dirname "$0")/.."

commit=5bdf5ce8d9997cc5abc423d2fa5a94e41ab6b49d
name=released-${commit:0:7}

if [[ ! -d $cache/$name ]] && ! git cat-file -e "$commit^{commit}" 2>/dev/null; then
  echo "this checkout's history lacks the released commit ${commit:0:7}; in a shallow clone, run git fetch --unshallow" >&2
  exit 3
fi

# Git would otherwise stamp the binary with the commit of the checkout around .cache.
build_release() {
  mkdir "$1"
  git archive "$commit" | tar -x -C "$1"
  go -C "$1" build -buildvcs=false -ldflags "-s -w -X github.com/crdfleet/crdfleet/pkg/cli.commit=$commit" -o bin/crdfleet ./cmd/crdfleet
}

(install_once "$name" build_release)
echo "$cache/$name"
