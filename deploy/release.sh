#!/usr/bin/env bash
# Builds static release archives and their checksums.
set -euo pipefail

readonly usage="usage: deploy/release.sh VERSION DIRECTORY [OS/ARCH...]
Example: deploy/release.sh v1.0.0 dist linux/amd64"
readonly -a usual_platforms=(linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64)

refuse() {
  printf '%s\n%s\n' "$1" "$usage" >&2
  exit 2
}

# The licences of the modules in the binary ask to travel with it.
copy_licences() {
  local into=$1 module directory file
  go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/eoio | sort -u |
    while read -r module directory; do
      mkdir -p "$into/$module"
      for file in "$directory"/{LICEN[CS]E,COPYING,NOTICE}*; do
        if [[ -f $file ]]; then install -m 644 "$file" "$into/$module/"; fi
      done
    done
}

build_archive() {
  local -x GOOS=${1%/*} GOARCH=${1#*/} CGO_ENABLED=0
  local name=eoio_${version}_${GOOS}_$GOARCH
  local tree=$scratch/$name
  mkdir "$tree"
  go build -trimpath -ldflags "-s -w -X main.releaseVersion=$version" -o "$tree/" ./cmd/eoio
  cp -R LICENSE docs deploy/eoio.schema.json deploy/examples "$tree/"
  if [[ $GOOS == linux ]]; then cp deploy/systemd/eoio.service "$tree/"; fi
  copy_licences "$tree/licenses"
  if [[ $GOOS == windows ]]; then
    (cd "$scratch" && zip -qr "archives/$name.zip" "$name")
  else
    tar -C "$scratch" --owner=0 --group=0 --numeric-owner -czf "$scratch/archives/$name.tar.gz" "$name"
  fi
  echo "built $name"
}

checksums() {
  if command -v sha256sum >/dev/null; then sha256sum "$@"; else shasum -a 256 "$@"; fi
}

(($# >= 2)) || refuse "give a version and a directory"
readonly version=$1
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]] || refuse "\"$version\" is not a version such as v1.0.0 or v1.0.0-rc.1"
declare -a platforms=("${@:3}")
((${#platforms[@]})) || platforms=("${usual_platforms[@]}")
for platform in "${platforms[@]}"; do
  go tool dist list | grep -Fx -- "$platform" >/dev/null || refuse "Go cannot build for \"$platform\": see \"go tool dist list\""
  [[ $platform != windows/* ]] || command -v zip >/dev/null || refuse "the archive for $platform needs zip: install it"
done

mkdir -p -- "$2"
output=$(cd -- "$2" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/archives"
cd "$(dirname "${BASH_SOURCE[0]}")/.."
for platform in "${platforms[@]}"; do build_archive "$platform"; done

# Nothing reaches the output until every platform is built.
cd "$scratch/archives"
checksums eoio_* >"../eoio_${version}_checksums.txt"
mv eoio_* "../eoio_${version}_checksums.txt" "$output/"
echo "wrote the archives and eoio_${version}_checksums.txt to $output"
