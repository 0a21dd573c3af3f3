#!/usr/bin/env bash
# Usage: scripts/test-as-nobody.sh [arguments of vitest]
#
# For root: runs tests as the user `nobody`, because root passes permission checks that other users do not. They run in a
# copy of the checkout, which may itself lie in a folder that only root can enter.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch"
cd "$(dirname "$0")/.."
cp -al . "$scratch/checkout" 2>/dev/null || { rm -rf "$scratch/checkout" && cp -a . "$scratch/checkout"; }
install -d -o nobody "$scratch/home"
cd "$scratch/checkout"
setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups env -i PATH="$PATH" HOME="$scratch/home" \
  node node_modules/vitest/vitest.mjs run --configLoader runner --no-cache "$@"
