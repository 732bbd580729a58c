package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// describeRun records the command, the hardware and the versions.
func (t *trial) describeRun() {
	args := fmt.Sprintf("--scale %g --rounds %d", t.Scale, t.Rounds)
	if len(t.Only) > 0 {
		args += " --only " + strings.Join(t.Only, ",")
	}
	if t.Graph != "" {
		args += " --graph " + filepath.Base(t.Graph)
	}
	if t.Profile != "" {
		args += " --profile " + filepath.Base(t.Profile)
	}
	memory, err := strconv.ParseUint(t.redisInfo("Memory", "total_system_memory"), 10, 64)
	t.must(err)

	setting := &t.report.setting
	setting.add("Command", "`make bench ARGS=\""+args+"\"`")
	setting.add("Hardware", fmt.Sprintf("%d cores of %s, %s of memory, %s", runtime.NumCPU(), processor(), humanize.IBytes(memory), runtime.GOOS))
	setting.add("Go", runtime.Version())
	setting.add("Postgres", value[string](t, maintenance, `SELECT format('%s, shared_buffers %s, fsync %s, synchronous_commit %s',
		split_part(current_setting('server_version'), ' ', 1), current_setting('shared_buffers'),
		current_setting('fsync'), current_setting('synchronous_commit'))`))
	setting.add("Redis", t.redisInfo("Server", "redis_version")+", with stock settings for Feedline, and listpacks of up to 1,024 entries for the baselines")
	if t.Scale < 1 {
		setting.add("Caution", "The targets are set for scale 1, so this run neither meets nor misses them")
	}
	for _, row := range (*setting)[1:] {
		t.report.progress("%s: %s", row[0], row[1])
	}
}

// processor names the model where the system tells it in a file, and else the architecture.
func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		return string(match[1])
	}
	return runtime.GOARCH
}
