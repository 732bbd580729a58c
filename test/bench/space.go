package bench

import (
	"fmt"
	"strconv"
)

// redisGrowth returns the bytes that fill adds to an empty Redis, whatever holds them.
func (t *trial) redisGrowth(fill func()) float64 {
	used := func() float64 {
		bytes, err := strconv.ParseFloat(t.redisInfo("Memory", "used_memory"), 64)
		t.must(err)
		return bytes
	}
	t.flushRedis()
	before := used()
	fill()
	return used() - before
}

func redisMemory(t *trial) {
	const target = 12
	d := t.lab()
	readers := d.readers[usualFollows]
	t.backfill(d.db(), readers[:1]) // so that loading the scripts does not count
	grown := t.redisGrowth(func() { t.backfill(d.db(), readers, toTheCap...) })
	_, entries := t.cached()
	t.require(entries == len(readers)*timelineCap, "%d timelines hold %d entries: they are not full", len(readers), entries)
	each := grown / float64(entries)
	t.report.target("Redis memory, every key counted, full timelines, 200 follows",
		fmt.Sprintf("%s B an entry; %s B a reader", figure(each), figure(each*timelineCap)), fmt.Sprintf("at most %d B", target), each <= target)

	grown = t.redisGrowth(func() { entries, _ = t.fillZSETs(t.redis, d, readers, timelineCap, 0) })
	t.report.note("Redis memory of the textbook's ZSETs alone, with stock settings", figure(grown/float64(entries))+" B an entry")
}

func postgresSizes(t *trial) {
	db := t.lab().db()
	for _, row := range []struct{ what, table string }{
		{fmt.Sprintf("a post of %d characters", textLength), "feedline.posts"},
		{"a follow", "feedline.follows"},
		{"a user", "feedline.users"},
		{"a timeline row of the table baseline, freshly packed", "baseline.timelines"},
	} {
		each := value[float64](t, db, fmt.Sprintf(`SELECT pg_total_relation_size('%s')::float8 / count(*) FROM %[1]s`, row.table))
		t.report.note("Postgres space for "+row.what+", with indexes", figure(each)+" B")
	}
}
