// Package service tests a running Feedline through its HTTP interface.
package service

import (
	"testing"

	"github.com/feedline/feedline/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }
