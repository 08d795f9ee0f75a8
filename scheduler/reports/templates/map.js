(() => {
  const map = document.getElementById("map");
  const svg = map.querySelector("svg");
  const scale = map.querySelector(".scale");
  const box = svg.viewBox.baseVal;
  const whole = { width: box.width, height: box.height };
  const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

  function settle() {
    box.x = clamp(box.x, 0, whole.width - box.width);
    box.y = clamp(box.y, 0, whole.height - box.height);
    map.style.setProperty("--metres-per-px", box.width / svg.clientWidth);
    map.classList.toggle("near", box.width < whole.width / 2);
    svg.style.touchAction = box.width < whole.width * 0.99 ? "none" : "auto";
    if (!scale) return;
    const power = 10 ** Math.floor(Math.log10(box.width / 5));
    const metres = [5, 2, 1].find((step) => step * power <= box.width / 5) * power;
    scale.style.width = `${(100 * metres) / box.width}%`;
    scale.textContent = metres < 1000 ? `${metres} m` : `${metres / 1000} km`;
  }

  function zoom(factor, across = 0.5, down = 0.5) {
    const width = clamp(box.width * factor, Math.min(whole.width, 60), whole.width);
    const height = (width * whole.height) / whole.width;
    box.x += (box.width - width) * across;
    box.y += (box.height - height) * down;
    Object.assign(box, { width, height });
    settle();
  }

  function zoomAtPointer(event, factor) {
    event.preventDefault();
    const frame = svg.getBoundingClientRect();
    zoom(factor, (event.clientX - frame.left) / frame.width, (event.clientY - frame.top) / frame.height);
  }

  map.querySelectorAll("[data-zoom]").forEach((button) => (button.onclick = () => zoom(button.dataset.zoom)));
  svg.ondblclick = (event) => zoomAtPointer(event, 0.5);
  svg.onwheel = (event) => {
    if (event.ctrlKey || event.metaKey) zoomAtPointer(event, event.deltaY < 0 ? 0.8 : 1.25);
  };
  svg.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    box.x -= (event.movementX * box.width) / svg.clientWidth;
    box.y -= (event.movementY * box.width) / svg.clientWidth;
    settle();
  };
  document.addEventListener("change", ({ target }) => {
    if (target.dataset.hides) map.classList.toggle(target.dataset.hides, !target.checked);
  });
  new ResizeObserver(settle).observe(map);
})();
