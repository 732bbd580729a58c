package faults

import (
	"errors"
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait, and each has several processes: the number of cores is no guide.
	if err := flag.Set("test.parallel", "3"); err != nil {
		panic(err)
	}
	testenv.Main(m)
}

func TestFault(t *testing.T) {
	t.Parallel()
	for _, fault := range All {
		t.Run(fault.Name, func(t *testing.T) {
			t.Parallel()
			s := NewSite(t, fault.OwnPostgres, 3, feedtest.NoReaderCache) // the first server has one
			s.Work()
			fault.Strike(s)
			s.Recover()
			s.Work()
			require.NoError(t, errors.Join(s.Load.Audit(t.Context())...), "lost writes")
			require.NoError(t, errors.Join(s.Load.Tally().Wrong...))
		})
	}
}
