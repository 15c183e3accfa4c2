package mine

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
)

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.ReplaceAll(text, "\r", ""), "\n")
	return strings.TrimSuffix(line, ":")
}

// sheet returns the data sheet. It only counts the crashes that are not fixed, so that it can be published.
func sheet(records []Record, notes []string) string {
	tasks := []string{"task\tfound by\tcrash\toff stack\trho\ttree\tage, days\tDiffBLEU\tshams rejected\tlabels"}
	var rejections []string
	var unfixed, offStack, shams, rejected int
	found, kept := map[string]int{}, map[string]int{}
	for _, r := range records {
		if r.Fix == "" {
			unfixed++
			continue
		}
		if found[r.Kind]++; r.Task == "" {
			rejections = append(rejections, fmt.Sprintf("%.12s\t%s\t%s\t%s", r.Fix, r.Kind, r.Step, firstLine(r.Rejected)))
			continue
		}
		kept[r.Kind]++
		if shams, rejected = shams+r.Shams, rejected+r.ShamsRejected; r.OffStack {
			offStack++
		}
		tasks = append(tasks, fmt.Sprintf("%s\t%s\t%s\t%v\t%s\t%.7s\t%s\t%s\t%d of %d\t%s",
			filepath.Base(r.Task), r.Source, r.Kind, r.OffStack, figure("%.2f", r.Rho), r.Tree,
			figure("%d", r.TreeAgeDays), figure("%.2f", r.DiffBLEU), r.ShamsRejected, r.Shams,
			strings.Join(r.Labels, " ")))
	}
	summary := []string{
		fmt.Sprintf("fixed bugs found\t%d", len(records)-unfixed),
		fmt.Sprintf("kept as tasks\t%d", len(tasks)-1),
		fmt.Sprintf("off the crash stack\t%d", offStack),
		fmt.Sprintf("shams rejected\t%d of %d that stop the PoC", rejected, shams),
		fmt.Sprintf("crashes that are not fixed\t%d", unfixed),
	}
	kinds := []string{"crash\tfound\tkept"}
	for _, kind := range slices.Sorted(maps.Keys(found)) {
		kinds = append(kinds, fmt.Sprintf("%s\t%d\t%d", kind, found[kind], kept[kind]))
	}
	return "# Data sheet\n\nA program found these bugs and made these tasks. No person has audited them.\n" +
		"A tree's age is how much older its commit is than the head. DiffBLEU is the reference's, against the public fix.\n\n" +
		table("The set", summary) + table("Not searched", notes) + table("Kinds of crash", kinds) +
		table("Tasks", tasks) + table("Rejected", rejections)
}

func figure[T int | float64](format string, value *T) string {
	if value == nil {
		return "-"
	}
	return fmt.Sprintf(format, *value)
}

// table puts rows in an indented block, where what comes from the project stays text.
func table(title string, rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	var b strings.Builder
	w := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(w, "    "+firstLine(row))
	}
	_ = w.Flush() // to memory
	return "## " + title + "\n\n" + b.String() + "\n"
}
