package config

import (
	"fmt"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// ParseDuration reads every duration setting and flag. It takes what
// time.ParseDuration does, and also days of 24 hours and weeks.
func ParseDuration(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(text)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration: write a number and ms, s, m, h, d or w, such as 500ms or 3d", text)
	}
	return d, nil
}
