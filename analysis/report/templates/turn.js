// Draws each scene, given in a cube from -1 to 1, from a viewpoint that the reader can move.
for (const figure of document.querySelectorAll(".scene")) {
  const canvas = figure.querySelector("canvas");
  const scene = JSON.parse(figure.querySelector("script").textContent);
  const pen = canvas.getContext("2d");
  let turn = 0.73, tilt = 0.42, size = 0;

  // To x and y on the canvas, and the distance from the reader.
  const project = ([x, y, z]) => {
    const across = x * Math.cos(turn) - y * Math.sin(turn);
    const away = x * Math.sin(turn) + y * Math.cos(turn);
    const up = 0.85 * z * Math.cos(tilt) + away * Math.sin(tilt);
    const depth = away * Math.cos(tilt) - 0.85 * z * Math.sin(tilt);
    return [size * (0.52 + 0.235 * across), size * (0.48 - 0.235 * up), depth];
  };
  const trace = (points, stroke, fill) => {
    pen.beginPath();
    for (const [x, y] of points.map(project)) pen.lineTo(x, y);
    if (fill) { pen.closePath(); pen.fillStyle = fill; pen.fill(); }
    pen.strokeStyle = stroke;
    pen.stroke();
  };
  const write = (text, [x, y], align = "center") => {
    const lines = text.split("\n");
    const half = Math.max(...lines.map((line) => pen.measureText(line).width)) / 2;
    const middle = x + { left: half, center: 0, right: -half }[align];
    const inside = Math.min(Math.max(middle, half + 4), size - half - 4);
    pen.fillStyle = "#222";
    lines.forEach((line, i) => pen.fillText(line, inside, y + 0.034 * size * i));
  };

  const draw = () => {
    size = canvas.clientWidth;
    canvas.width = canvas.height = Math.round(size * devicePixelRatio);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    const font = `${Math.max(10, 0.027 * size)}px system-ui, sans-serif`;
    const nearX = Math.sin(turn) > 0 ? -1 : 1, nearY = Math.cos(turn) > 0 ? -1 : 1;
    const sides = [[nearX, -nearY], [-nearX, nearY]];
    const [left] = sides.sort((a, b) => project([...a, 0])[0] - project([...b, 0])[0]);

    pen.font = font;
    trace([[-1, -1, -1], [1, -1, -1], [1, 1, -1], [-1, 1, -1]], "#999", "#fafafa");
    for (const [z, label] of scene.z.ticks) {
      trace([[nearX, -nearY, z], [-nearX, -nearY, z], [-nearX, nearY, z]], "#e2e2e2");
      const [x, y] = project([...left, z]);
      write(label, [x - 6, y], "right");
    }
    trace([[...left, -1], [...left, 1]], "#999");
    const edges = [
      [scene.x, (t, out) => [t, out * nearY, -1]],
      [scene.y, (t, out) => [out * nearX, t, -1]],
    ];
    for (const [axis, place] of edges) {
      const [x, y] = project(place(0, 1.45));
      const outward = (x - project(place(0, 1))[0]) / size;
      const align = outward > 0.05 ? "left" : outward < -0.05 ? "right" : "center";
      pen.font = font;
      for (const [t, label] of axis.ticks) {
        trace([place(t, -1), place(t, 1.04)], "#d4d4d4");
        const [a, b] = project(place(t, 1.08));
        write(label, [a, b + 0.018 * size], align);
      }
      pen.font = `600 ${font}`;
      write(axis.title, [x + outward * size, Math.min(y + 0.08 * size, 0.9 * size)]);
    }
    write(scene.z.title, [size / 2, 0.04 * size]);

    for (const [x, y, , fitted] of scene.points) trace([[x, y, -1], [x, y, fitted]], "#888");
    const depth = ({ corners }) => corners.reduce((sum, corner) => sum + project(corner)[2], 0);
    for (const face of [...scene.faces].sort((a, b) => depth(b) - depth(a))) {
      trace(face.corners, face.colour, face.colour);
    }
    for (const [x, y, observed, fitted] of scene.points) {
      trace([[x, y, observed], [x, y, fitted]], "#222");
      const [a, b] = project([x, y, observed]);
      pen.beginPath();
      pen.arc(a, b, 3.5, 0, 2 * Math.PI);
      pen.fillStyle = "#fff";
      pen.fill();
      pen.stroke();
    }
  };

  const move = (right, down) => {
    turn += right;
    tilt = Math.min(Math.max(tilt + down, 0.15), 1.1);
    draw();
  };
  let last = null;
  canvas.onpointerdown = (event) => {
    canvas.setPointerCapture(event.pointerId);
    last = event;
  };
  canvas.onpointermove = (event) => {
    if (!last) return;
    move((event.clientX - last.clientX) / 120, (event.clientY - last.clientY) / 120);
    last = event;
  };
  canvas.onlostpointercapture = () => { last = null; };
  canvas.onkeydown = (event) => {
    const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
    if (!steps[event.key]) return;
    event.preventDefault();
    move(...steps[event.key].map((step) => 0.12 * step));
  };
  draw();
  new ResizeObserver(draw).observe(figure);
}
