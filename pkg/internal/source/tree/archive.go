package tree

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/source/fault"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte("\x1f\x8b")) }

func isZip(data []byte) bool {
	return bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("PK\x05\x06"))
}

// IsTar reports whether data begins as an archive that is not compressed.
func IsTar(data []byte) bool {
	const magicAt = 257
	magic := data[min(magicAt, len(data)):]
	return bytes.HasPrefix(magic, []byte("ustar\x00")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// IsArchive goes by content, since download URLs often have no extension.
func IsArchive(data []byte) bool { return isGzip(data) || isZip(data) || IsTar(data) }

// ReadArchive unpacks a tar, tar.gz or zip archive into memory. Errors call it name.
func ReadArchive(ctx context.Context, name string, data []byte) (*Memory, error) {
	m := NewMemory()
	return m, m.Unpack(ctx, name, data)
}

// Unpack adds the files of an archive.
func (m *Memory) Unpack(ctx context.Context, name string, data []byte) error {
	var err error
	if isZip(data) {
		err = m.unzip(ctx, data)
	} else {
		err = m.untar(ctx, data)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("unpacking %s: %w", name, context.Cause(ctx))
	}
	return fault.Invalidf("unpacking %s: %w", name, err)
}

func (m *Memory) untar(ctx context.Context, data []byte) error {
	var stream io.Reader = bytes.NewReader(data)
	if isGzip(data) {
		var err error
		if stream, err = gzip.NewReader(stream); err != nil {
			return err
		}
	}
	// Headers and what is skipped take time too.
	stream = Capped(stream, "the unpacked archive", manifest.MaxSourceSize)
	archive := tar.NewReader(stream)
	for ctx.Err() == nil {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, stream) // gzip's checksum comes last
			return err
		case fault.IsInvalid(err):
		case err != nil:
			err = fmt.Errorf("it is damaged, or not a tar or zip archive: %w", err)
		case header.Typeflag == tar.TypeXGlobalHeader:
		case header.Typeflag == tar.TypeSymlink:
			err = m.Add(header.Name, fs.ModeSymlink, int64(len(header.Linkname)), strings.NewReader(header.Linkname))
		case header.Typeflag == tar.TypeLink:
			// A hard link's target is relative to the top of the archive.
			target := strings.Repeat("../", strings.Count(path.Clean(header.Name), "/")) + header.Linkname
			err = m.Add(header.Name, fs.ModeSymlink, int64(len(target)), strings.NewReader(target))
		default:
			err = m.Add(header.Name, header.FileInfo().Mode().Type(), header.Size, archive)
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (m *Memory) unzip(ctx context.Context, data []byte) error {
	// The zip package builds its whole index before anything can be counted.
	if bytes.Count(data, []byte("PK\x01\x02")) > maxArchiveEntries {
		return errArchiveEntries
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		if err := ctx.Err(); err != nil {
			return err
		}
		r, err := file.Open()
		if err != nil {
			return fmt.Errorf("%s: %w", fault.Summary(file.Name), err)
		}
		size := int64(min(file.UncompressedSize64, manifest.MaxFileSize+1))
		// Windows PowerShell writes backslashes.
		err = m.Add(strings.ReplaceAll(file.Name, `\`, "/"), file.Mode().Type(), size, r)
		if err := errors.Join(err, r.Close()); err != nil {
			return err
		}
	}
	return nil
}
