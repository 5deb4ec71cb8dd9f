package convert

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// Text returns the converted files as one stream.
func (r *Result) Text() string {
	if len(r.Files) == 1 {
		return r.Files[0].Content.Text()
	}
	var text strings.Builder
	for _, file := range r.Files {
		text.WriteString(file.Content.Stream())
	}
	return text.String()
}

// Write saves the files that change, or none of them. It writes into each rather than
// replace it, which keeps its mode, its owner and every link to it.
func (r *Result) Write() error {
	var changed []*File
	for _, file := range r.Files {
		if !file.Changed {
			continue
		}
		if err := file.writable(); err != nil {
			return fmt.Errorf("%w; no file was changed", err)
		}
		changed = append(changed, file)
	}
	for i, file := range changed {
		data, err := file.Content.Bytes()
		if err == nil {
			err = overwrite(file.resolved, data)
		}
		if err == nil {
			continue
		}
		var stuck error
		for _, file := range changed[:i+1] {
			stuck = errors.Join(stuck, overwrite(file.resolved, file.data))
		}
		if stuck != nil {
			return fmt.Errorf("%w; and on putting the files back: %w", err, stuck)
		}
		return fmt.Errorf("%w; no file was changed", err)
	}
	return nil
}

func (f *File) writable() error {
	if f.resolved == "" {
		return fmt.Errorf("%s is not a regular file", f.Name)
	}
	file, err := os.OpenFile(f.Name, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	now, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(now, f.data) {
		return fmt.Errorf("%s has changed since it was read", f.Name)
	}
	return err
}

// overwrite cuts the file to size only afterwards, so that on a full disk the old
// content still has room to be put back.
func overwrite(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Close())
}
