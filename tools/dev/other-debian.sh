# shellcheck shell=bash
# open_suite SUITE TOOLS readies apt to download from another Debian release, and changes nothing on
# the system. It sets `tools`, the command `apt`, and `staging`, a folder that is removed at exit.
open_suite() {
  tools=$(realpath "$2")
  staging=$(mktemp -d "$tools/unpacking.XXXXXX")
  trap 'rm -rf "$staging"' EXIT
  chmod 755 "$staging" # apt downloads as another user.
  local state=$staging/$1 keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirrors
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  : >"$state/status"

  # shellcheck disable=SC2016 # apt expands this itself.
  mirrors=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian')
  echo "deb [signed-by=$keyring] ${mirrors%%$'\n'*} $1 main" >"$state/$1.list"

  apt=(apt-get -qq -o "Dir::Etc::SourceList=$state/$1.list" -o Dir::Etc::SourceParts=-
    -o "Dir::State::Lists=$state/lists" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o Debug::NoLocking=true)
  "${apt[@]}" update
}
