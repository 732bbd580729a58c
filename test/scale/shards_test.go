//go:build scale

package scale

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/feedline/feedline/internal/feed"
	"github.com/feedline/feedline/test/feedtest"
	"github.com/feedline/feedline/test/testenv"
)

const clusterSlots, clusterShards = 16384, 3

// cluster is a Redis Cluster of three shards. Replicas take over only when a
// test lets them, so that a busy machine cannot change who owns what.
type cluster struct {
	t                   *testing.T
	env                 feedtest.Env
	primaries, replicas []*node // by shard
	slots               [feed.Partitions]int64
	shardOf             [feed.Partitions]int
}

func freePort(t *testing.T) string { return strconv.Itoa(testenv.Port(t)) }

func startCluster(t *testing.T, replicated bool) *cluster {
	t.Helper()
	c, cert := &cluster{t: t}, newCertificate(t, "127.0.0.1") // it names the nodes, and not the URL's host
	var all []*node
	join := func() *node {
		bus := freePort(t)
		n := startDataNode(t, cert, "--cluster-enabled", "yes", "--tls-cluster", "yes", "--cluster-port", bus,
			"--cluster-node-timeout", "2000", "--cluster-require-full-coverage", "no", "--cluster-replica-validity-factor", "0",
			"--cluster-replica-no-failover", "yes", "--cluster-allow-replica-migration", "no")
		n.do("CLUSTER", "SET-CONFIG-EPOCH", len(all)+1)
		for _, other := range all {
			other.do("CLUSTER", "MEET", "127.0.0.1", n.port, bus)
		}
		all = append(all, n)
		return n
	}
	for shard := range clusterShards {
		c.primaries = append(c.primaries, join())
		c.primaries[shard].do("CLUSTER", "ADDSLOTSRANGE", shard*clusterSlots/clusterShards, (shard+1)*clusterSlots/clusterShards-1)
		if replicated {
			c.replicas = append(c.replicas, join())
		}
	}
	for shard, replica := range c.replicas {
		replica.await(c.primaries[shard].id(), "CLUSTER", "NODES")
		replica.do("CLUSTER", "REPLICATE", c.primaries[shard].id())
	}
	for _, n := range all {
		n.await("cluster_slots_ok:16384", "CLUSTER", "INFO")
		n.await("cluster_state:ok", "CLUSTER", "INFO")
	}
	for p := range c.slots {
		c.slots[p] = all[0].admin.ClusterKeySlot(t.Context(), fmt.Sprintf("{%d}", p)).Val()
		c.shardOf[p] = int((c.slots[p]*clusterShards + clusterShards - 1) / clusterSlots)
	}
	c.env = redisEnv(t, "cluster", cert, redisPassword, "", c.primaries...)
	return c
}

func (n *node) id() string { return fmt.Sprint(n.do("CLUSTER", "MYID")) }

func (n *node) epoch() (epoch int) {
	_, rest, _ := strings.Cut(fmt.Sprint(n.do("CLUSTER", "INFO")), "cluster_current_epoch:")
	_, err := fmt.Sscan(rest, &epoch)
	require.NoError(n.t, err)
	return epoch
}

// failOver kills a shard's primary and runs meanwhile. Then the replica takes
// over by election, and the old primary comes back as its replica.
func (c *cluster) failOver(shard int, meanwhile func()) {
	c.t.Helper()
	old, heir := c.primaries[shard], c.replicas[shard]
	for _, voter := range c.primaries {
		voter.await("slave,nofailover "+old.id(), "CLUSTER", "NODES")
	}
	require.NoError(c.t, old.Kill())
	meanwhile()
	heir.do("CONFIG", "SET", "cluster-replica-no-failover", "no")
	heir.awaitPrimary()
	heir.do("CONFIG", "SET", "cluster-replica-no-failover", "yes")
	require.NoError(c.t, old.Restart(c.t.Context()))
	c.primaries[shard], c.replicas[shard] = heir, old
}

// migration is a partition's slot on its way to the next shard.
type migration struct {
	*cluster
	partition int
	from, to  *node
}

func (c *cluster) beginMigration(partition int) migration {
	shard := c.shardOf[partition]
	m := migration{c, partition, c.primaries[shard], c.primaries[(shard+1)%clusterShards]}
	m.to.do("CLUSTER", "SETSLOT", c.slots[partition], "IMPORTING", m.from.id())
	m.from.do("CLUSTER", "SETSLOT", c.slots[partition], "MIGRATING", m.to.id())
	return m
}

// move takes up to n keys across, and says how many there were.
func (m migration) move(n int) int {
	keys, err := m.from.admin.ClusterGetKeysInSlot(m.t.Context(), int(m.slots[m.partition]), n).Result()
	require.NoError(m.t, err)
	for _, key := range keys {
		m.from.do("MIGRATE", "127.0.0.1", m.to.port, key, 0, 10_000, "AUTH", redisPassword)
	}
	return len(keys)
}

func (m migration) finish() {
	for left := true; left; {
		left = m.move(100) > 0
	}
	// A node claims a slot by raising its epoch above all that it knows of. If it
	// has missed the old owner's latest, a message in flight takes the slot back.
	for _, n := range m.primaries {
		feedtest.Eventually(m.t, "epochs to spread", func() bool { return m.to.epoch() >= n.epoch() })
	}
	for _, n := range append([]*node{m.to, m.from}, m.primaries...) {
		n.do("CLUSTER", "SETSLOT", m.slots[m.partition], "NODE", m.to.id())
	}
	m.shardOf[m.partition] = (m.shardOf[m.partition] + 1) % clusterShards
}
