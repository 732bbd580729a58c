package app

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"reflect"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/feedline/feedline/config"
)

// Main parses the arguments into cli and calls the chosen command's Run method,
// which may take a context.Context that ends at the first interrupt. A second
// interrupt ends the process. No command runs with a misspelt setting.
func Main(name, description string, cli any) {
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening for it would undo nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop)
	command := kong.Parse(cli, kong.Name(name), kong.Description(description), kong.ShortUsageOnError(),
		kong.Vars{"version": name + " " + Version}, kong.BindTo(ctx, (*context.Context)(nil)),
		kong.TypeMapper(reflect.TypeFor[time.Duration](), kong.MapperFunc(decodeDuration)))
	unrelated, err := config.CheckNames(os.Environ())
	command.FatalIfErrorf(err)
	if len(unrelated) > 0 {
		fmt.Fprintf(os.Stderr, "%s: ignoring variables that are not settings: %s\n", name, strings.Join(unrelated, ", "))
	}
	config.LimitMemory()
	command.FatalIfErrorf(command.Run())
}

// decodeDuration reads a flag as a setting is read. Kong uses it for pointers to durations too.
func decodeDuration(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("duration")
	if err != nil {
		return err
	}
	d, err := config.ParseDuration(token.String())
	if err != nil {
		return err
	}
	target.Set(reflect.ValueOf(d))
	return nil
}
