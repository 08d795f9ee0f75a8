// A whole shift's routes cover every street, so the map shows one stretch of them at a time.
(() => {
  const slider = document.getElementById("moment");
  const labels = JSON.parse(slider.dataset.labels);
  const spanSeconds = Number(slider.dataset.span);
  const units = [...document.querySelectorAll(".route")].map((line) => ({
    line,
    car: line.parentNode.nextElementSibling,
    points: line.getAttribute("points").split(" "),
    seconds: line.dataset.seconds.split(" ").map(Number),
  }));
  slider.oninput = () => {
    const from = slider.value * spanSeconds;
    document.getElementById("moment-label").textContent = labels[slider.value];
    for (const { line, car, points, seconds } of units) {
      const ahead = points.filter((_, i) => seconds[i] <= from + spanSeconds && !(seconds[i + 1] < from));
      line.setAttribute("points", ahead.join(" "));
      const [x, y] = (ahead[0] ?? points[0]).split(",");
      car.style.cssText = `--x: ${x}; --y: ${y}`;
    }
  };
  slider.oninput();
})();
