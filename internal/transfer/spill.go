package transfer

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"slices"
)

const blockItems, blockBytes = 256, 256 << 10

// block is a few items, bounded in number and in size.
type block[T any] struct {
	items []T
	size  int
}

func (b *block[T]) add(item T, size int) (full bool) {
	b.items, b.size = append(b.items, item), b.size+size
	return len(b.items) >= blockItems || b.size >= blockBytes
}

func (b *block[T]) take() []T {
	items := b.items
	*b = block[T]{items: make([]T, 0, blockItems)}
	return items
}

// spill is a list that keeps all but its last block in a temporary file. The
// file has no name, so not even a killed process leaves users' data behind.
type spill[T any] struct {
	count  int
	last   block[T]
	file   *os.File
	blocks []*io.SectionReader
	end    int64
}

func (s *spill[T]) add(item T, size int) error {
	if s.count++; !s.last.add(item, size) {
		return nil
	}
	if err := s.write(); err != nil {
		return fmt.Errorf("set rows aside in TMPDIR: %w", err)
	}
	return nil
}

func (s *spill[T]) write() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "feedline-import-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	if err := gob.NewEncoder(s.file).Encode(s.last.take()); err != nil {
		return err
	}
	start := s.end
	s.end, err = s.file.Seek(0, io.SeekCurrent)
	s.blocks = append(s.blocks, io.NewSectionReader(s.file, start, s.end-start))
	return err
}

// each visits every item. A spill can be read only once.
func (s *spill[T]) each(backward bool, visit func(T) error) error {
	for i := range len(s.blocks) + 1 {
		if backward {
			i = len(s.blocks) - i
		}
		items, err := s.read(i)
		if err != nil {
			return fmt.Errorf("read back the rows set aside in TMPDIR: %w", err)
		}
		if backward {
			slices.Reverse(items)
		}
		for _, item := range items {
			if err := visit(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *spill[T]) read(i int) (items []T, err error) {
	if i == len(s.blocks) {
		return s.last.items, nil
	}
	err = gob.NewDecoder(s.blocks[i]).Decode(&items)
	return items, err
}

func (s *spill[T]) close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
