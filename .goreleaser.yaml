# `make dist` runs this. It sets the build tags, and fills in the platforms.
version: 2
project_name: perdure

before:
  hooks:
    - sh -c 'mkdir -p bin && scripts/licences > bin/THIRD-PARTY-LICENSES'

builds:
  # With no C and no path of the builder's, the binary needs no library and one commit gives the same bytes anywhere.
  - main: ./cmd/perdure
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s, -w]
    mod_timestamp: "{{ .CommitTimestamp }}"
    targets: [PLATFORMS]

archives:
  - wrap_in_directory: true
    format_overrides:
      - {goos: windows, formats: [zip]}
    builds_info: &dated {mtime: "{{ .CommitDate }}"}
    files:
      - {src: LICENSE, info: *dated}
      - {src: README.md, info: *dated}
      - {src: bin/THIRD-PARTY-LICENSES, strip_parent: true, info: *dated}

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Summary }}"
