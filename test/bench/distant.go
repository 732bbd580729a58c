package bench

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/cache"
	"github.com/feedline/feedline/internal/feed"
)

const storeDistance = 5 * time.Millisecond // there and back

// distantStores puts a delay between the server and both stores.
func distantStores(t *trial) {
	d := t.warmEveryone()
	db := t.clone(d)
	postgres, err := pgconn.ParseConfig(t.postgres.DatabaseURL(string(db)))
	t.must(err)
	postgresAddr, redisAddr := t.delayed(filepath.Join(postgres.Host, fmt.Sprint(".s.PGSQL.", postgres.Port))), t.delayed(t.redis.Socket())
	far := []string{
		fmt.Sprintf("DATABASE_URL=postgres://%s@%s/%s?sslmode=disable", postgres.User, postgresAddr, db), "REDIS_URL=redis://" + redisAddr,
	}
	t.must(t.try(t.ctx, t.name+"-pages", func(t *trial) {
		t.distantPages(d, db, t.serve(db, append(far, noReaderCache)...), t.roundTrip(redisAddr))
	}))
	rates := interleave(t.slowRounds(), func() float64 { return t.drainRate(d, db, far...) }, func() float64 { return t.drainRate(d, db) })
	t.report.faster("Deliveries with both stores 5 ms away, against both on the same machine", rates[0], rates[1], 0.8)
}

func (t *trial) distantPages(d *dataset, db database, s server, roundTrip time.Duration) {
	readers := d.everyone()[:d.authors/100]
	reads := s.reads("", readers, fromCache)
	t.repeat(reads, connections, len(readers))
	length := t.lasting(5 * time.Second)
	posted := t.inBackground(s.posts("", d.everyone()), peakPosts, length)
	each := seconds(1 / t.during(reads, 1, length))
	t.require(countOf(posted(), failed) == 0, "a background post failed")
	t.checkAgainstSQL(s, db, readers)
	t.awaitFanOut(s)
	trips := each.Seconds() / roundTrip.Seconds()
	t.report.target(fmt.Sprintf("Mean time of a page from Redis beside %d posts a second, with both stores 5 ms away", peakPosts),
		fmt.Sprintf("%s round trips; %s against %s for a PING", figure(trips), millis(each), millis(roundTrip)), "1 round trip: under 1.2", trips < 1.2)
}

// roundTrip is the mean time of a PING, which includes what the timers add to the delay.
func (t *trial) roundTrip(redisAddr string) time.Duration {
	client, pings := redis.NewClient(&redis.Options{Addr: redisAddr}), t.some(200)
	defer client.Close()
	t.must(client.Ping(t.ctx).Err())
	return timed(func() {
		for range pings {
			t.must(client.Ping(t.ctx).Err())
		}
	}) / time.Duration(pings)
}

// drainRate makes a backlog, and returns the deliveries a second of a worker that starts on it.
func (t *trial) drainRate(d *dataset, db database, settings ...string) float64 {
	writer := t.serve(db, noWorkers)
	t.repeat(writer.posts("", d.everyone()), 10*connections, t.some(30_000))
	t.must(writer.stop())
	c, all := t.openCache(), feed.AllPartitions()
	generation, head := value[feed.Generation](t, db, `SELECT generation FROM feedline.log_state`), value[feed.Position](t, db, `SELECT feedline.head()`)
	drained := func() bool {
		t.must(sleep(t.ctx, 20*time.Millisecond))
		checkpoints, err := c.Checkpoints(t.ctx, generation, all)
		t.must(err)
		return !slices.ContainsFunc(checkpoints, func(cp cache.Checkpoint) bool { return cp.Through < head })
	}
	worker := t.serve(db, append(settings, "FEEDLINE_FANOUT_DELAY=0s")...)
	took := timed(func() { t.await("the backlog to drain", drained) })
	var deliveries float64
	t.await("the deliveries to be counted", func() bool {
		deliveries = t.metric(worker, "feedline_deliveries_total")
		return deliveries > 0
	})
	t.must(worker.stop())
	return deliveries / took.Seconds()
}

// delayed returns a loopback address that leads to a Unix socket, storeDistance away.
func (t *trial) delayed(socket string) (addr string) {
	listener, err := new(net.ListenConfig).Listen(t.ctx, "tcp", "127.0.0.1:0")
	t.must(err)
	t.cleanup(listener.Close)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			store, err := new(net.Dialer).DialContext(t.ctx, "unix", socket)
			if err != nil {
				_ = client.Close()
				continue
			}
			go copyDelayed(store, client)
			go copyDelayed(client, store)
		}
	}()
	return listener.Addr().String()
}

// copyDelayed holds each read back for half of storeDistance, without limiting the bandwidth. It closes both ends.
func copyDelayed(to io.WriteCloser, from io.ReadCloser) {
	type packet struct {
		due  time.Time
		data []byte
	}
	underWay := make(chan packet, 4096)
	go func() {
		defer to.Close()
		for p := range underWay {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err != nil {
				_ = from.Close()
			}
		}
	}()
	defer close(underWay)
	for buffer := make([]byte, 64<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		underWay <- packet{time.Now().Add(storeDistance / 2), append([]byte(nil), buffer[:n]...)}
	}
}
