// Package progress draws the commands' progress bars.
package progress

import (
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"
)

// New returns a bar on standard error, silent unless that is a terminal. It
// counts bytes or things, and spins if total is not positive. Finish clears it.
func New(description string, total int64, bytes bool) *progressbar.ProgressBar {
	return newBar(os.Stderr, term.IsTerminal(int(os.Stderr.Fd())), description, total, bytes)
}

func newBar(w io.Writer, visible bool, description string, total int64, bytes bool) *progressbar.ProgressBar {
	if total <= 0 {
		total = -1
	}
	return progressbar.NewOptions64(total,
		progressbar.OptionSetWriter(w),
		progressbar.OptionSetVisibility(visible),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowBytes(bytes),
		progressbar.OptionShowCount(),
		progressbar.OptionSetWidth(30),
		progressbar.OptionThrottle(100*time.Millisecond),
		progressbar.OptionSetSpinnerChangeInterval(0), // or it redraws from a goroutine that nobody owns
		progressbar.OptionClearOnFinish(),
	)
}
