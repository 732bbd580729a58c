package cache

import (
	"embed"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var lua embed.FS

// scripts are the atomic steps. Each is a file in lua/, which says what it takes and replies.
type scripts struct {
	publish, findWarm, apply, endEpoch, inspect, evict, trim *redis.Script
}

// newScripts puts the constants and the shared functions before each script.
func newScripts(timelineCap, perMember int) scripts {
	constants := fmt.Sprintf("local VERSION, CAP, PER_MEMBER = '%s', %d, %d\n", recordVersion, timelineCap, perMember)
	join := func(files ...string) *redis.Script {
		var text strings.Builder
		text.WriteString(constants)
		for _, name := range files {
			source, err := lua.ReadFile("lua/" + name + ".lua")
			if err != nil {
				panic(err)
			}
			text.Write(source)
		}
		return redis.NewScript(text.String())
	}
	return scripts{
		publish:  join("records", "members", "publish"),
		findWarm: join("records", "find_warm"),
		apply:    join("records", "members", "apply"),
		endEpoch: join("records", "end_epoch"),
		inspect:  join("records", "members", "inspect"),
		evict:    join("records", "evict"),
		trim:     join("members", "trim"),
	}
}
