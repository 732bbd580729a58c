package bench

import (
	"bytes"
	"fmt"
	"html"
	"strings"
)

const chartTitle = "Warm pages of 50 a second, 200 follows"

// panel is one data set's bars.
type panel struct {
	title string
	bars  []bar
}

type bar struct {
	label string
	value float64
}

// drawChart returns an SVG of horizontal bars, all on one linear scale from zero.
// It has its own background, to be legible on a dark page too.
func drawChart(panels []panel) []byte {
	const width, left, longest, row = 720, 160, 480, 24
	var most float64
	for _, p := range panels {
		for _, b := range p.bars {
			most = max(most, b.value)
		}
	}
	var body bytes.Buffer
	y := 28
	label := func(x int, attributes, text string) {
		fmt.Fprintf(&body, `<text x="%d" y="%d" %s>%s</text>`+"\n", x, y, attributes, html.EscapeString(text))
	}
	label(16, `font-size="16" font-weight="bold"`, chartTitle)
	for _, p := range panels {
		y += row + 10
		label(16, `font-weight="bold"`, p.title)
		for _, b := range p.bars {
			y += row
			length, colour := max(1, int(longest*b.value/most)), "#9aa5b1"
			if strings.HasPrefix(b.label, product) {
				colour = "#1f6feb"
			}
			label(left-8, `text-anchor="end"`, b.label)
			fmt.Fprintf(&body, `<rect x="%d" y="%d" width="%d" height="18" fill="%s"/>`+"\n", left, y-14, length, colour)
			label(left+length+6, `text-anchor="start"`, figure(b.value))
		}
	}
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>%s</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%s</svg>
`, width, y+20, chartTitle, &body)
}
