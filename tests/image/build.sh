#!/usr/bin/env bash
# `make image`: builds the Dockerfile, and runs check.py inside the result.
set -euo pipefail
cd "$(dirname "$0")/../.."

for engine in docker podman; do
    if "$engine" info >/dev/null 2>&1; then
        # Podman's own format has no HEALTHCHECK.
        BUILDAH_FORMAT=docker "$engine" build --tag geoshield .
        "$engine" run --rm --interactive geoshield python - <tests/image/check.py
        echo "The image is tagged geoshield."
        exit
    fi
done

if ((EUID != 0)) || ! command -v buildah >/dev/null || ! command -v mmdebstrap >/dev/null; then
    echo "make image needs a running Docker or Podman, or else root on Debian with buildah and mmdebstrap." >&2
    exit 2
fi

# With neither an engine nor a registry, this Debian release and its Python stand in for the base image.
scratch=$(mktemp -d)
trap 'rm -rf --one-file-system "$scratch"' EXIT
# The image's user must be able to reach its root folder.
chmod 755 "$scratch"
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$scratch/storage" --runroot "$scratch/run" --storage-driver vfs "$@"; }

echo "Making a stand-in for the base image"
mmdebstrap --quiet --variant apt --include python3-pip,python-is-python3,passwd --dpkgopt force-unsafe-io \
    --dpkgopt 'path-exclude=/usr/lib/python3*/EXTERNALLY-MANAGED' \
    "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$scratch/base.tar" </dev/null
# Fetched out here, where pip's index and certificates are set up.
.venv/bin/pip --python /usr/bin/python3 wheel --quiet --wheel-dir "$scratch/wheels" \
    --requirement requirements.txt hatchling
base=$(buildah from scratch)
buildah add --quiet "$base" "$scratch/base.tar" /
buildah config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin --env PIP_NO_INDEX=1 --env PIP_FIND_LINKS=/wheels "$base"
buildah commit --quiet --rm "$base" stand-in

buildah build --format docker --pull-never --from localhost/stand-in --volume "$scratch/wheels:/wheels:ro" \
    --tag geoshield . >"$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
grep '^STEP' "$scratch/build.log"
buildah run "$(buildah from --pull-never localhost/geoshield)" python - <tests/image/check.py
echo "The Dockerfile works on a stand-in base. That image is not kept."
