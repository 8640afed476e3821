package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A member is a file in an archive.
type member struct {
	name string
	mode fs.FileMode
	data []byte
}

func namePrefix(version string) string { return "perdure_" + version + "_" }

// pack writes an archive that holds one folder of its own name, and returns its path.
func (p platform) pack(out, version string, at time.Time, binary string, texts ...string) (string, error) {
	name := namePrefix(version) + p.os + "_" + p.arch
	var members []member
	for _, path := range append([]string{binary}, texts...) {
		data, err := os.ReadFile(path)
		if err != nil {
			return "", err
		}
		members = append(members, member{name + "/" + filepath.Base(path), 0o644, data})
	}
	members[0].mode = 0o755

	write, path := writeTar, filepath.Join(out, name+".tar.gz")
	if p.os == "windows" {
		write, path = writeZip, filepath.Join(out, name+".zip")
	}
	var packed bytes.Buffer
	if err := errors.Join(write(&packed, at, members), os.MkdirAll(out, 0o755)); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, packed.Bytes(), 0o644)
}

func writeTar(w io.Writer, at time.Time, members []member) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, m := range members {
		if err := archive.WriteHeader(&tar.Header{Name: m.name, Mode: int64(m.mode), Size: int64(len(m.data)), ModTime: at}); err != nil {
			return err
		}
		if _, err := archive.Write(m.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, at time.Time, members []member) error {
	archive := zip.NewWriter(w)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: at}
		header.SetMode(m.mode)
		file, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := file.Write(m.data); err != nil {
			return err
		}
	}
	return archive.Close()
}

// writeChecksums covers all of a version's archives in the folder, so that platforms can be built one at a time.
func writeChecksums(out, version string) (string, error) {
	files, err := os.ReadDir(out)
	if err != nil {
		return "", err
	}
	var sums []byte
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), namePrefix(version)) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(out, file.Name()))
		if err != nil {
			return "", err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(data), file.Name())
	}
	path := filepath.Join(out, "checksums.txt")
	return path, os.WriteFile(path, sums, 0o644)
}
