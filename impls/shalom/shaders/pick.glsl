// One coordinate of a group's points, and 0 elsewhere.
uniform sampler2DRect inputs[2];  // the group, the column
out float result;

void main() {
  ivec2 at = ivec2(gl_FragCoord.xy);
  result = texelFetch(inputs[0], at).x * texelFetch(inputs[1], at).x;
}
