package progress

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABarShowsOnlyOnATerminal(t *testing.T) {
	for _, total := range []int64{0, 10} {
		for _, terminal := range []bool{true, false} {
			var out strings.Builder
			bar := newBar(&out, terminal, "loading", total, false)
			require.NoError(t, bar.Add(5))
			require.NoError(t, bar.Finish())
			require.Equal(t, terminal, strings.Contains(out.String(), "loading"))
			require.Equal(t, terminal, out.Len() > 0)
		}
	}
}
