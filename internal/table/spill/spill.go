// Package spill holds a list that may be too large for memory in a temporary file.
package spill

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"slices"
)

const blockItems, blockBytes = 256, 256 << 10

// Block is a batch of items, bounded in number and in size.
type Block[T any] struct {
	items []T
	size  int
}

// Add appends an item of size bytes, and reports whether the block is now full.
func (b *Block[T]) Add(item T, size int) (full bool) {
	b.items, b.size = append(b.items, item), b.size+size
	return len(b.items) >= blockItems || b.size >= blockBytes
}

// Take returns the items and empties the block.
func (b *Block[T]) Take() []T {
	items := b.items
	*b = Block[T]{items: make([]T, 0, blockItems)}
	return items
}

// List keeps all but its last block in a temporary file. The file is unlinked at
// once, so not even a killed process leaves users' data behind. Items are encoded
// with gob, which keeps only exported fields. The zero value is an empty list.
type List[T any] struct {
	count  int
	last   Block[T]
	file   *os.File
	blocks []*io.SectionReader
	end    int64
}

// Len is the number of items that were added.
func (s *List[T]) Len() int { return s.count }

// Add appends an item of size bytes.
func (s *List[T]) Add(item T, size int) error {
	if s.count++; !s.last.Add(item, size) {
		return nil
	}
	if err := s.write(); err != nil {
		return fmt.Errorf("set rows aside in TMPDIR: %w", err)
	}
	return nil
}

func (s *List[T]) write() (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "feedline-import-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	if err := gob.NewEncoder(s.file).Encode(s.last.Take()); err != nil {
		return err
	}
	start := s.end
	s.end, err = s.file.Seek(0, io.SeekCurrent)
	s.blocks = append(s.blocks, io.NewSectionReader(s.file, start, s.end-start))
	return err
}

// Each visits every item, in the order of adding or backward. It can be called only once.
func (s *List[T]) Each(backward bool, visit func(T) error) error {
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

func (s *List[T]) read(i int) (items []T, err error) {
	if i == len(s.blocks) {
		return s.last.items, nil
	}
	err = gob.NewDecoder(s.blocks[i]).Decode(&items)
	return items, err
}

// Close frees the temporary file.
func (s *List[T]) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
}
