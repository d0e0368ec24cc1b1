// Draws each <canvas data-chart> from the data that charts.py gave it, in the colours of report.css.
(() => {
  const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  const rule = (x, style) => ({ data: [{ x, y: -1 }, { x, y: 1 }], showLine: true, pointRadius: 0, borderWidth: 1, ...style });

  const kinds = {
    interval(chart) {
      const ink = colour(chart.tone) || colour("neutral");
      const along = (from, to, style) => ({ data: [{ x: from, y: 0 }, { x: to, y: 0 }], showLine: true, pointRadius: 0, ...style });
      const datasets = [
        { data: [{ x: chart.point, y: 0 }], pointRadius: 4.5, backgroundColor: ink, borderColor: ink },
        chart.low != null && chart.high != null && along(chart.low, chart.high, { borderColor: `${ink}80`, borderWidth: 5 }),
        chart.origin != null && rule(chart.origin, { borderColor: colour("muted") }),
        chart.limit != null && rule(chart.limit, { borderColor: colour("muted"), borderDash: [2, 3] }),
        along(chart.min, chart.max, { borderColor: colour("track"), borderWidth: 1, pointRadius: 4, pointStyle: "line", pointRotation: 90 }),
      ];
      return {
        type: "scatter",
        data: { datasets: datasets.filter(Boolean).map((dataset) => ({ clip: false, ...dataset })) },
        options: {
          events: [],
          layout: { autoPadding: false, padding: { left: 6, right: 6 } },
          scales: {
            x: { display: false, min: chart.min, max: chart.max, reverse: chart.reverse },
            y: { display: false, min: -1, max: 1 },
          },
        },
      };
    },

    histogram: (chart) => ({
      type: "bar",
      data: {
        datasets: [{
          label: "Sessions",
          // A bar of one session among 100,000 must still show, and an empty bin must not.
          data: chart.counts.map((count, bin) => ({ x: bin + 0.5, y: count || null })),
          backgroundColor: colour("neutral"),
          minBarLength: 2,
          barPercentage: 0.9,
          categoryPercentage: 1,
        }],
      },
      options: {
        plugins: { tooltip: { callbacks: { title: ([bar]) => chart.ranges[bar.dataIndex] } } },
        scales: {
          x: {
            type: "linear", min: 0, max: chart.counts.length, offset: false,
            grid: { offset: false, drawOnChartArea: false },
            ticks: { stepSize: 5, includeBounds: false, maxRotation: 0, callback: (bin) => chart.edges[bin] },
          },
          y: { border: { display: false }, ticks: { precision: 0, maxTicksLimit: 4 } },
        },
      },
    }),

    series(chart) {
      const band = { pointRadius: 0, borderWidth: 0, backgroundColor: `${colour("neutral")}26` };
      const marked = (regressed, other) => chart.regressed.map((is) => (is ? regressed : other));
      return {
        type: "line",
        data: {
          labels: chart.runs,
          datasets: [
            {
              data: chart.means, borderColor: colour("neutral"), borderWidth: 2, backgroundColor: colour("neutral"), clip: false,
              pointStyle: marked("crossRot", "circle"), pointRadius: marked(7, 2), pointBorderWidth: marked(2.5, 1),
              pointBorderColor: marked(colour("regressed"), colour("neutral")),
            },
            { data: chart.highs, fill: "+1", ...band },
            { data: chart.lows, ...band },
          ],
        },
        options: {
          plugins: {
            tooltip: { filter: (point) => point.datasetIndex === 0, callbacks: { label: (point) => chart.shown[point.dataIndex] } },
          },
          scales: {
            x: {
              grid: { display: false },
              ticks: { maxRotation: 0, autoSkip: false, align: "inner", callback: (run) => (run % (chart.runs.length - 1) ? null : chart.runs[run]) },
            },
            y: {
              suggestedMin: chart.span[0], suggestedMax: chart.span[1],
              border: { display: false },
              ticks: { maxTicksLimit: 4, callback: (value) => chart.unit.replace("{}", value.toLocaleString("en", { maximumSignificantDigits: 6 })) },
            },
          },
        },
      };
    },
  };

  function draw() {
    Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, locale: "en", color: colour("muted"), borderColor: colour("line") });
    Object.assign(Chart.defaults.interaction, { mode: "index", intersect: false });
    Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
    Chart.defaults.plugins.legend.display = false;
    Chart.defaults.plugins.tooltip.displayColors = false;
    for (const canvas of document.querySelectorAll("canvas[data-chart]")) {
      const chart = JSON.parse(canvas.dataset.chart);
      Chart.getChart(canvas)?.destroy();
      new Chart(canvas, kinds[chart.kind](chart));
    }
  }

  draw();
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
})();
