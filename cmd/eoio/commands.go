package main

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// runner is a pointer to a struct whose fields, with kong's tags, are a command's flags and arguments.
// A Help() string method adds the longer text and examples.
type runner interface {
	Run(ctx context.Context, a *app) error
}

type registration struct {
	path  string
	order int
	help  string
	// flags is nil for a group of subcommands.
	flags reflect.Type
}

var registrations []registration

// register adds a command such as "send", or a subcommand such as "topics grow", from the init of its own file.
// Help lists lower orders first. Only the type of command counts: defaults belong in its tags.
func register(path string, order int, help string, command runner) {
	registrations = append(registrations, registration{path, order, help, reflect.TypeOf(command).Elem()})
}

// registerGroup adds a command that only has subcommands.
func registerGroup(name string, order int, help string) {
	registrations = append(registrations, registration{path: name, order: order, help: help})
}

func commandOptions() []kong.Option {
	sorted := slices.SortedFunc(slices.Values(registrations), func(a, b registration) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.path, b.path))
	})
	var options []kong.Option
	for _, command := range sorted {
		if strings.Contains(command.path, " ") {
			continue
		}
		if command.flags == nil {
			command.flags = groupType(command.path, sorted)
		}
		options = append(options, kong.DynamicCommand(command.path, command.help, "", reflect.New(command.flags).Interface()))
	}
	return options
}

// groupType builds the struct that kong expects of a command with subcommands.
func groupType(group string, all []registration) reflect.Type {
	var fields []reflect.StructField
	for _, command := range all {
		if name, inGroup := strings.CutPrefix(command.path, group+" "); inGroup {
			fields = append(fields, reflect.StructField{
				Name: fmt.Sprintf("Command%d", len(fields)),
				Type: command.flags,
				Tag:  reflect.StructTag(fmt.Sprintf(`cmd:"" name:%q help:%q`, name, command.help)),
			})
		}
	}
	return reflect.StructOf(fields)
}
