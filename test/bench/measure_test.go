package bench

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPageThatDiffersIsRefused(t *testing.T) {
	d := labShape("small", 50)
	d.writeAtRandom(1000)
	want := d.timeline(7, pageSize)
	var got page
	for _, p := range want {
		encoded, err := d.content(p).Encode()
		require.NoError(t, err)
		got.Items = append(got.Items, encoded)
	}
	require.NoError(t, d.compare(got, want))
	assert.ErrorContains(t, d.compare(page{Items: got.Items[1:]}, want), "it has 49 posts")
	slices.Reverse(got.Items[48:])
	assert.ErrorContains(t, d.compare(got, want), "item 48")
}

func TestRatiosPairTheirRounds(t *testing.T) {
	var order []int
	contender := func(id int, figures ...float64) func() float64 {
		return func() (next float64) {
			order, next, figures = append(order, id), figures[0], figures[1:]
			return next
		}
	}
	rates := interleave(3, contender(0, 10, 80, 30), contender(1, 5, 10, 30))
	assert.Equal(t, []int{0, 1, 1, 0, 0, 1}, order)
	assert.Equal(t, "2.00x (1.00 to 8.00)", rates[0].over(rates[1]).times())

	r := newReport(io.Discard)
	r.faster("rate", rates[0], rates[1], 2)
	r.faster("rate", rates[0], rates[1], 3) // which the ratio of the medians would reach
	r.slower("time", rates[1], rates[0], 1.5)
	assert.Equal(t, []string{"met", "MISSED", "MISSED"}, []string{r.targets[1][3], r.targets[2][3], r.targets[3][3]})
}

func loadOn(t *testing.T, want source, handle http.HandlerFunc) *load {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return (&process{addr: server.Listener.Addr().String()}).reads("", []user{1}, want)
}

func TestAClosedLoopChecksReplies(t *testing.T) {
	for want, handle := range map[string]http.HandlerFunc{
		"status 404":              http.NotFound,
		"did not have the source": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Feedline-Source", "postgres") },
	} {
		l := loadOn(t, fromCache, handle)
		_, err := l.closed(t.Context(), 1, func(time.Time) bool { return l.next.Load() < 3 })
		assert.ErrorContains(t, err, want)
	}
}

func TestAnOpenLoopCountsTheWaitToSend(t *testing.T) {
	// At 3 a second there is one connection, so the second request waits behind the first.
	const stall = 500 * time.Millisecond
	stalls := make(chan time.Duration, 1)
	stalls <- stall
	close(stalls)
	l := loadOn(t, "", func(http.ResponseWriter, *http.Request) { time.Sleep(<-stalls) })
	samples, err := l.open(t.Context(), 3, 700*time.Millisecond, nil)
	require.NoError(t, err)
	require.Len(t, samples, 2)
	assert.GreaterOrEqual(t, samples[1].latency, stall-samples[1].due)
}
