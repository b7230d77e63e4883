// The server's shades, as colours and marks.

import { bytesOf } from "./api.js";

// Okabe and Ito's colour-blind safe hues, with four more. Each class also has its own shape.
const HUES = ["2672b8", "e07b1a", "009e73", "cc79a7", "56b4e9", "c9b400", "444444", "a33b00"]
  .concat(["5d3a9b", "999999", "004d40", "ff8fa0"])
  .map((hex) => hex.match(/../g).map((pair) => Number.parseInt(pair, 16)));
const PALE = [247, 246, 243];

const towards = (hue, strength) => PALE.map((pale, at) => pale + (hue[at] - pale) * strength);
const css = (channels) => `rgb(${channels.join(" ")})`;

/** From blue at 0, through pale, to orange at 1. */
const ramp = (shade, strength = 1) =>
  towards(HUES[shade < 0.5 ? 0 : 1], strength * Math.min(Math.abs(2 * shade - 1), 1));

export const classColour = (index) => css(HUES[index]);
export const shadeColour = (shade) => css(ramp(shade));

/** A colour as the one number that holds a pixel's four bytes. */
const packed = (channels) => new Uint32Array(Uint8ClampedArray.of(...channels, 255).buffer)[0];

function fill(canvas, width, height, pixelAt) {
  if (canvas.width !== width) Object.assign(canvas, { width, height });
  const image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let pixel = 0; pixel < pixels.length; pixel++) pixels[pixel] = pixelAt(pixel);
  canvas.getContext("2d").putImageData(image, 0, 0);
}

const palette = (colourOf) =>
  Uint32Array.from({ length: 256 }, (_, byte) => packed(colourOf(byte / 255)));

const BEHIND = 0.55; // What lies behind the points is paler, so that they stand out.
const FULL_RAMP = palette((shade) => ramp(shade));
const PALE_RAMP = palette((shade) => ramp(shade, BEHIND));
const PALE_HUES = HUES.map((hue) => palette((lead) => towards(hue, BEHIND * lead)));

function fillSquare(canvas, nPixels, pixelAt) {
  fill(canvas, Math.sqrt(nPixels), Math.sqrt(nPixels), pixelAt);
}

export function paintNeuron(canvas, picture, colours = FULL_RAMP) {
  const shades = bytesOf(picture);
  fillSquare(canvas, shades.length, (pixel) => colours[shades[pixel]]);
}

/** Several pictures are each a class's probability: the likeliest shows, as strongly as it leads. */
export function paintSurface(canvas, pictures) {
  if (pictures.length === 1) return paintNeuron(canvas, pictures[0], PALE_RAMP);
  const classes = pictures.map(bytesOf);
  fillSquare(canvas, classes[0].length, (pixel) => {
    const shares = classes.map((each) => each[pixel]);
    const [best, next] = shares.toSorted((a, b) => b - a);
    return PALE_HUES[shares.indexOf(best)][best - next];
  });
}

export const paintRamp = (canvas) => fill(canvas, 256, 1, (byte) => FULL_RAMP[byte]);

// The corners, turn and size of each class's mark. Many corners make a circle.
const SHAPES = [
  [20, 0, 1],
  [4, 0, 1.25],
  [3, 0, 1.4],
  [4, 0.5, 1.25],
  [3, 0.5, 1.4],
];

/** A filled mark for a training example, and one ringed in ink for a test example. */
export function drawMark(
  context,
  x,
  y,
  radius,
  { colour, rim = "#fff", shape = 0, isTest = false },
) {
  const [corners, turn, size] = SHAPES[shape % SHAPES.length];
  context.beginPath();
  for (let corner = 0; corner < corners; corner++) {
    const angle = (2 * Math.PI * (corner + turn)) / corners;
    context.lineTo(x + size * radius * Math.sin(angle), y - size * radius * Math.cos(angle));
  }
  context.closePath();
  context.fillStyle = colour;
  context.strokeStyle = isTest ? "#1d2733" : rim;
  context.lineWidth = radius / (isTest ? 2.6 : 4);
  context.fill();
  context.stroke();
}
