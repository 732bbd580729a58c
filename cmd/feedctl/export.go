package main

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/internal/progress"
	"github.com/feedline/feedline/internal/store"
	"github.com/feedline/feedline/internal/transfer"
)

type exportCmd struct {
	File string  `arg:"" optional:"" default:"-" help:"The file to write, gzipped if its name ends in .gz; standard output if left out."`
	User *string `help:"Export only what is this user's."`
}

func (c *exportCmd) Run(ctx context.Context) (err error) {
	var user feed.UserID
	if c.User != nil { // an empty one, from an unset variable, must not mean everybody
		if user, err = feed.ParseID[feed.UserID]("--user", *c.User); err != nil {
			return err
		}
	}
	return withStore(ctx, store.ReadOnly, func(s *store.Store) error {
		if c.File == "-" {
			_, err := transfer.Export(ctx, s, os.Stdout, user)
			return err
		}
		var rows int
		err := writeWhole(c.File, func(w io.Writer) (err error) {
			bar := progress.New("exporting", 0, true)
			defer func() { _ = bar.Finish() }()
			rows, err = transfer.Export(ctx, s, io.MultiWriter(w, ignoringErrors{bar}), user)
			return err
		})
		if err == nil {
			_, err = fmt.Printf("exported %d rows to %s\n", rows, c.File)
		}
		return err
	})
}

// writeWhole makes a file that only its owner can read, and that replaces an
// earlier one only once it is complete.
func writeWhole(path string, write func(io.Writer) error) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file: name one, or redirect standard output", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if filepath.Ext(path) == ".gz" {
		zipped := gzip.NewWriter(file)
		err = errors.Join(write(zipped), zipped.Close())
	} else {
		err = write(file)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
