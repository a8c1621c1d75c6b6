// Adds each 2 by 2 block of the input's first `size` rows and columns. An odd size leaves the last blocks short.
uniform sampler2DRect inputs[1];
uniform int size;
out float result;

float value(int x, int y) {
  ivec2 at = 2 * ivec2(gl_FragCoord.xy) + ivec2(x, y);
  return at.x < size && at.y < size ? texelFetch(inputs[0], at).x : 0.0;
}

void main() { result = (value(0, 0) + value(1, 0)) + (value(0, 1) + value(1, 1)); }
