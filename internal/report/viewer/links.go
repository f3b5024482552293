package viewer

import (
	"maps"
	"net/url"
	"strconv"
	"strings"
)

// address is a page and its query. The zero value leads nowhere, which is how
// the exported report does without links.
type address struct {
	path  string
	query url.Values
	// section is the id of the part of the page to scroll to.
	section string
}

func runAddress(name string) address { return address{path: "/runs/" + url.PathEscape(name)} }

// With sets names to values, given in turn. An empty value removes its name.
func (a address) With(pairs ...string) address {
	query := url.Values{}
	maps.Copy(query, a.query)
	for i := 0; i+1 < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	a.query = query
	return a
}

func (a address) at(section string) address {
	a.section = section
	return a
}

// keeping copies these names from a request's query.
func (a address) keeping(query url.Values, names ...string) address {
	for _, name := range names {
		a = a.With(name, query.Get(name))
	}
	return a
}

func (a address) below(name string) address {
	if a.path != "" {
		a.path += "/" + name
	}
	return a
}

// Samples, on a run's address, lists the samples that pass these filters.
func (a address) Samples(filters ...string) address { return a.below("samples").With(filters...) }

// Sample, on a run's address, is one sample's page.
func (a address) Sample(id string, epoch int) address {
	return a.below("sample").With("id", id, "epoch", unlessFirst(epoch))
}

// Get returns a value of the query.
func (a address) Get(name string) string { return a.query.Get(name) }

// Path leaves out the query, which a form supplies.
func (a address) Path() string { return a.path }

func (a address) String() string {
	if a.path == "" {
		return ""
	}
	return strings.TrimSuffix(withQuery(a.path, a.query)+"#"+a.section, "#")
}

func withQuery(path string, query url.Values) string {
	if len(query) == 0 {
		return path
	}
	return path + "?" + query.Encode()
}

func unlessFirst(n int) string {
	if n <= 1 {
		return ""
	}
	return strconv.Itoa(n)
}

// link is an entry in a row of tabs or choices.
type link struct {
	Text    string
	To      address
	Current bool
}

const pageSize = 50

// stepper moves through a list, by a page or by an item.
type stepper struct {
	// First and Last count from 1, and are 0 where nothing of the list is shown.
	First, Last, Total int
	Previous, Next     address
	// List is where an item's page came from.
	List address
}

// paginate returns the items of the page that the query asks for, or of the nearest.
func paginate[T any](items []T, list address, query url.Values) ([]T, stepper) {
	pages := max(1, (len(items)+pageSize-1)/pageSize)
	number, _ := strconv.Atoi(query.Get("page"))
	number = min(max(number, 1), pages)
	from, to := (number-1)*pageSize, min(number*pageSize, len(items))
	steps := stepper{First: min(from+1, to), Last: to, Total: len(items)}
	if number > 1 {
		steps.Previous = list.With("page", unlessFirst(number-1))
	}
	if number < pages {
		steps.Next = list.With("page", strconv.Itoa(number+1))
	}
	return items[from:to], steps
}

// stepAround gives the neighbours of the item at a place in a list. If the item
// is not listed, the place is where it would be.
func stepAround[T any](items []T, place int, listed bool, list address, item func(T) address) stepper {
	steps := stepper{Total: len(items), List: list.With("page", unlessFirst(place/pageSize+1))}
	if place > 0 {
		steps.Previous = item(items[place-1])
	}
	if listed {
		place++
		steps.First, steps.Last = place, place
	}
	if place < len(items) {
		steps.Next = item(items[place])
	}
	return steps
}
