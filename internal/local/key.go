package local

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/feedline/feedline/config"
)

// Key returns the service key kept in dir and the file that holds it. The
// first call generates it.
func Key(dir string) (key, path string, err error) {
	if dir, err = dataFolder(dir); err != nil {
		return "", "", err
	}
	path = filepath.Join(dir, "api-key")
	data, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) {
		if err = generateKey(path); err == nil {
			data, err = os.ReadFile(path)
		}
	}
	if err != nil {
		return "", "", fmt.Errorf("service key: %w", err)
	}
	if key = strings.TrimSpace(string(data)); len(key) < config.MinKeyBytes {
		return "", "", fmt.Errorf("service key: %s is empty or under %d bytes; delete it to have a new key generated", path, config.MinKeyBytes)
	}
	return key, path, nil
}

// generateKey links a complete file into place, so nobody reads half a key and
// the first of several racing callers wins.
func generateKey(path string) error {
	f, err := os.CreateTemp(filepath.Dir(path), ".api-key-")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = fmt.Fprintln(f, strings.ToLower(rand.Text()+rand.Text()))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err := os.Link(f.Name(), path); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}
