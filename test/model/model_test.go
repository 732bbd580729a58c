package model

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

func TestServersAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{
		"long memory":  nil,
		"short memory": ShortMemory,
		"every author pulled, and every blocker looked up": {"FEEDLINE_PULL_THRESHOLD=1"},
	} {
		for readers, size := range map[string]string{"reader cache": "1MiB", "no reader cache": "0"} {
			t.Run(name+", "+readers, func(t *testing.T) {
				t.Parallel()
				sources := Check(t, LocalRig(t, append([]string{"FEEDLINE_READER_CACHE=" + size}, settings...)...))
				t.Log("pages by source:", sources)
				for _, source := range []string{"cache", "rebuild", "postgres"} {
					require.Positive(t, sources[source], "no page came from %s", source)
				}
			})
		}
	}
}
